//! The shapes that any value of a written plan can take.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

/// A string, or its longer form.
#[derive(JsonSchema)]
#[serde(untagged)]
#[schemars(inline, description = "")]
pub(super) enum TextOr<T> {
    Text(String),
    Long(T),
}

pub(super) trait LongForm {
    const EXPECTED: &str;
    const IS_LIST: bool = false;
}

impl LongForm for Vec<Text> {
    const EXPECTED: &str = "a string, or a list with one for each attempt";
    const IS_LIST: bool = true;
}

// A derived untagged enum would lose the positions and the reason for a refusal.
impl<'de, T: LongForm + Deserialize<'de>> Deserialize<'de> for TextOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<T>(PhantomData<T>);
        impl<'de, T: LongForm + Deserialize<'de>> Visitor<'de> for Either<T> {
            type Value = TextOr<T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(T::EXPECTED)
            }

            fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
                Ok(TextOr::Text(text.to_owned()))
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
                match T::IS_LIST {
                    true => Err(Error::invalid_type(Unexpected::Map, &self)),
                    false => T::deserialize(MapAccessDeserializer::new(table)).map(TextOr::Long),
                }
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
                match T::IS_LIST {
                    true => T::deserialize(SeqAccessDeserializer::new(list)).map(TextOr::Long),
                    false => Err(Error::invalid_type(Unexpected::Seq, &self)),
                }
            }
        }
        deserializer.deserialize_any(Either(PhantomData))
    }
}

/// An offset in the plan's text, and the value written there. It sorts by offset, so a map with
/// such keys keeps the order written.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct At<T>(pub usize, pub T);

pub(super) type Text = At<String>;

impl<T: JsonSchema> JsonSchema for At<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

/// A list, or one item in its place.
#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct List<T>(pub Vec<T>);

impl<T: JsonSchema> JsonSchema for List<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        Vec::<T>::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let (many, one) = (generator.subschema_for::<Vec<T>>(), generator.subschema_for::<T>());
        json_schema!({ "anyOf": [many, one] })
    }
}
