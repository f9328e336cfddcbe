//! Lets serde fill the written form from the tree, with errors that have an offset and a hint.

use std::fmt;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserializer, Error as _, Expected, IntoDeserializer, Unexpected, Visitor};

use super::tree::{Node, NodeValue};
use super::written;
use crate::plan::error::Problem;
use crate::plan::name::suggestion;
use crate::plan::nearest;

impl de::Error for Problem {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message.to_string())
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Seq => "a list".to_owned(),
            Unexpected::Map => "a table".to_owned(),
            Unexpected::Unit => "null".to_owned(),
            Unexpected::Str(_) => "a string".to_owned(),
            other => other.to_string(),
        };
        Self::new(format!("expected {expected}, found {found}"))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::new(format!("the key `{key}` is missing"))
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        let hint = if let Some(advice) = written::home_of(key) {
            advice.to_owned()
        } else if known == ["text"] && nearest(key, ["text"]).is_none() {
            // TOML reads the bare key `lib.rs` as a table `lib` with a key `rs`.
            "a contract's table takes only `text`; a path with a dot in it needs quotes".to_owned()
        } else {
            suggestion(key, "keys here", known)
        };
        Self::new(format!("unknown key `{key}`")).hint(hint)
    }

    fn unknown_variant(value: &str, known: &'static [&'static str]) -> Self {
        Self::new(format!("unknown value `{value}`")).hint(suggestion(value, "values", known))
    }
}

impl Node {
    fn locate_error<T>(&self, result: Result<T, Problem>) -> Result<T, Problem> {
        result.map_err(|problem| problem.at(self.offset))
    }
}

impl<'de> IntoDeserializer<'de, Problem> for &Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for &Node {
    type Error = Problem;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.locate_error(match &self.value {
            NodeValue::Null => visitor.visit_unit(),
            NodeValue::Bool(value) => visitor.visit_bool(*value),
            NodeValue::Number(number) if number.fract() == 0.0 => visitor.visit_i64(*number as i64),
            NodeValue::Number(number) => visitor.visit_f64(*number),
            NodeValue::String(text) => visitor.visit_str(text),
            NodeValue::List(items) => visitor.visit_seq(SeqDeserializer::new(items.iter())),
            NodeValue::Table(entries) => {
                visitor.visit_map(MapDeserializer::new(entries.iter().map(|(k, v)| (k, v))))
            }
        })
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.value {
            NodeValue::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    /// One value where a list goes is a list of one.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match &self.value {
            NodeValue::List(_) => self.deserialize_any(visitor),
            NodeValue::String(text) if text.contains(", ") && !text.contains('{') => {
                let items = Vec::from_iter(text.split(',').map(str::trim));
                let problem = Problem::new(format!("{text:?} could be one item or several"));
                self.locate_error(Err(problem.hint(format!("write a list: {items:?}"))))
            }
            _ => visitor.visit_seq(SeqDeserializer::new([self].into_iter())),
        }
    }

    /// Serde would also fill a struct from a list, by position.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        match self.value {
            NodeValue::List(_) => {
                self.locate_error(Err(Problem::invalid_type(Unexpected::Seq, &visitor)))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    /// The only tuple struct is [`At`](super::values::At), which gets the node's offset and then the node.
    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _len: usize,
        visitor: V,
    ) -> Result<V::Value, Problem> {
        let offset = Node { offset: self.offset, value: NodeValue::Number(self.offset as f64) };
        self.locate_error(visitor.visit_seq(SeqDeserializer::new([&offset, self].into_iter())))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        self.locate_error(match &self.value {
            NodeValue::String(text) => visitor.visit_enum(text.as_str().into_deserializer()),
            _ => Err(Problem::new(format!("expected one of {variants:?}"))),
        })
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf
        unit unit_struct newtype_struct tuple map identifier ignored_any
    }
}
