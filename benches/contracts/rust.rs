//! Facts about Rust, from `syn`. It follows `mod` from each crate root, as the compiler would.

use std::path::Path;

use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{
    Attribute, Block, Fields, FnArg, ImplItem, Item, ReturnType, Signature, TraitItem, Visibility,
};

use crate::facts::{Declaration, Edit, FileFacts, Span};
use crate::folder::Folder;

pub fn facts(folder: &Folder) -> Vec<FileFacts> {
    let mut files = Vec::new();
    for root in folder
        .paths()
        .filter(|path| Path::new(path).ends_with("lib.rs") || path.ends_with("src/main.rs"))
    {
        read_file(folder, root, Path::new(root).parent().unwrap_or(Path::new("")), &mut files);
    }
    files
}

fn read_file(folder: &Folder, path: &str, dir: &Path, files: &mut Vec<FileFacts>) {
    let Some(Ok(parsed)) = folder.text(path).map(syn::parse_file) else {
        return;
    };
    if !is_test(&parsed.attrs) && files.iter().all(|file| file.path != path) {
        let declarations = read_items(folder, &parsed.items, dir, files);
        files.push(FileFacts { path: path.to_owned(), declarations });
    }
}

fn read_items(
    folder: &Folder,
    items: &[Item],
    dir: &Path,
    files: &mut Vec<FileFacts>,
) -> Vec<Declaration> {
    let mut found = Vec::new();
    for item in items {
        match item {
            Item::Mod(module) if !is_test(&module.attrs) => {
                let dir = dir.join(module.ident.to_string());
                match &module.content {
                    Some((_, items)) => {
                        let (name, inner) = (&module.ident, read_items(folder, items, &dir, files));
                        let head = format!("{} mod {name}", contract_attributes(&module.attrs));
                        found.extend(
                            inner
                                .into_iter()
                                .filter(|_| is_public(&module.vis))
                                .map(|member| wrapped_in(&head, member)),
                        );
                    }
                    None => [dir.with_extension("rs"), dir.join("mod.rs")]
                        .iter()
                        .for_each(|path| read_file(folder, &path.to_string_lossy(), &dir, files)),
                }
            }
            Item::Impl(block)
                if !is_test(&block.attrs)
                    && block.trait_.is_none()
                    && !is_private_type(items, &block.self_ty) =>
            {
                let (ty, generics, clause) =
                    (&block.self_ty, &block.generics, &block.generics.where_clause);
                let head = format!(
                    "{} {}",
                    contract_attributes(&block.attrs),
                    quote!(impl #generics #ty #clause)
                );
                found.extend(
                    block
                        .items
                        .iter()
                        .filter_map(impl_item)
                        .map(|member| wrapped_in(&head, member)),
                );
            }
            Item::Macro(call) if !is_test(&call.attrs) => {
                found.extend(read_items(folder, &cfg_macro_items(&call.mac), dir, files))
            }
            _ => found.extend(plain_item(item)),
        }
    }
    found
}

/// What a `cfg_*!` macro holds, if that is a plain list of items.
fn cfg_macro_items<T: Parse>(call: &syn::Macro) -> Vec<T> {
    let list = |input: ParseStream| {
        std::iter::from_fn(|| (!input.is_empty()).then(|| input.parse())).collect()
    };
    let is_cfg = call.path.get_ident().is_some_and(|name| name.to_string().starts_with("cfg_"));
    if is_cfg { call.parse_body_with(list).unwrap_or_default() } else { Vec::new() }
}

fn wrapped_in(head: &str, member: Declaration) -> Declaration {
    Declaration { contract: format!("{head} {{ {} }}", member.contract), ..member }
}

fn is_private_type(items: &[Item], ty: &syn::Type) -> bool {
    let written = ty.to_token_stream().to_string();
    items.iter().any(|item| {
        let (visibility, name) = match item {
            Item::Struct(item) => (&item.vis, &item.ident),
            Item::Enum(item) => (&item.vis, &item.ident),
            Item::Union(item) => (&item.vis, &item.ident),
            Item::Type(item) => (&item.vis, &item.ident),
            Item::Trait(item) => (&item.vis, &item.ident),
            _ => return false,
        };
        !is_public(visibility) && written.split(' ').any(|word| name == word)
    })
}

fn span(node: &impl Spanned) -> Span {
    let range = node.span().byte_range();
    (range.start, range.end)
}

fn insert(at: usize, text: &str) -> Option<Edit> {
    Some((at, at, text.to_owned()))
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

fn is_test(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        let text = attribute.meta.to_token_stream().to_string().replace(' ', "");
        ["test", "cfg(test)", "cfg(doctest)"].contains(&text.as_str())
            || text.starts_with("cfg(all(test,")
            || (text.starts_with("cfg(all(") && text.ends_with(",test))"))
    })
}

/// The attributes that belong in a contract.
fn contract_attributes(attributes: &[Attribute]) -> proc_macro2::TokenStream {
    let kept = attributes.iter().filter(|attribute| {
        matches!(attribute.style, syn::AttrStyle::Outer)
            && ["cfg", "derive"].iter().any(|name| attribute.path().is_ident(name))
    });
    quote!(#(#kept)*)
}

/// The facts that all items share; `None` unless it is public outside tests.
fn public_item(
    item: &impl Spanned,
    attributes: &[Attribute],
    visibility: &Visibility,
    name: &syn::Ident,
    rest: proc_macro2::TokenStream,
) -> Option<Declaration> {
    let (attrs, (start, end)) = (contract_attributes(attributes), span(visibility));
    (is_public(visibility) && !is_test(attributes)).then(|| Declaration {
        contract: quote!(#attrs #visibility #rest).to_string(),
        span: span(item),
        name: span(name),
        hide: Some((start, end, String::new())),
        ..Declaration::default()
    })
}

fn function(base: Declaration, signature: &Signature, body: &Block) -> Declaration {
    let typed: Vec<_> = signature
        .inputs
        .iter()
        .filter_map(|input| if let FnArg::Typed(typed) = input { Some(typed) } else { None })
        .collect();
    let last = body.stmts.last().map(|last| last.to_token_stream().to_string()).unwrap_or_default();
    Declaration {
        placeholder: last.starts_with("todo !") || last.starts_with("unimplemented !"),
        params: typed.iter().map(span).collect(),
        add_param: match signature.inputs.last() {
            Some(last) => insert(span(last).1, ", added: u8"),
            None => insert(signature.paren_token.span.open().byte_range().end, "added: u8"),
        },
        types: typed.iter().map(|typed| span(&typed.ty)).collect(),
        result: if let ReturnType::Type(_, ty) = &signature.output { Some(span(ty)) } else { None },
        toggle_async: signature
            .asyncness
            .map(|keyword| (span(&keyword).0, span(&keyword).1, String::new()))
            .or_else(|| insert(span(&signature.fn_token).0, "async ")),
        body: Some(span(body)),
        ..base
    }
}

fn impl_item(item: &ImplItem) -> Option<Declaration> {
    match item {
        ImplItem::Fn(method) => {
            let signature = &method.sig;
            Some(function(
                public_item(
                    item,
                    &method.attrs,
                    &method.vis,
                    &signature.ident,
                    quote!(#signature;),
                )?,
                signature,
                &method.block,
            ))
        }
        ImplItem::Const(it) => constant(item, &it.attrs, &it.vis, &it.ident, &it.ty),
        _ => None,
    }
}

fn constant(
    item: &impl Spanned,
    attributes: &[Attribute],
    visibility: &Visibility,
    name: &syn::Ident,
    ty: &syn::Type,
) -> Option<Declaration> {
    let declaration = public_item(item, attributes, visibility, name, quote!(const #name: #ty;))?;
    Some(Declaration { types: vec![span(ty)], ..declaration })
}

fn plain_item(item: &Item) -> Option<Declaration> {
    Some(match item {
        Item::Fn(free) => {
            let signature = &free.sig;
            function(
                public_item(item, &free.attrs, &free.vis, &signature.ident, quote!(#signature;))?,
                signature,
                &free.block,
            )
        }
        Item::Const(it) => constant(item, &it.attrs, &it.vis, &it.ident, &it.ty)?,
        Item::Type(alias) => {
            let (name, generics, ty) = (&alias.ident, &alias.generics, &alias.ty);
            Declaration {
                types: vec![span(ty)],
                ..public_item(
                    item,
                    &alias.attrs,
                    &alias.vis,
                    name,
                    quote!(type #name #generics = #ty;),
                )?
            }
        }
        Item::Struct(record) => structure(record)?,
        Item::Enum(choice) => {
            let (name, generics, clause) =
                (&choice.ident, &choice.generics, &choice.generics.where_clause);
            let variants: Vec<_> =
                choice.variants.iter().filter(|variant| !is_test(&variant.attrs)).collect();
            Declaration {
                types: variants
                    .iter()
                    .flat_map(|variant| &variant.fields)
                    .map(|field| span(&field.ty))
                    .collect(),
                members: variants.iter().map(span).collect(),
                add_member: insert(choice.brace_token.span.open().byte_range().end, "Added,"),
                ..public_item(
                    item,
                    &choice.attrs,
                    &choice.vis,
                    name,
                    quote!(enum #name #generics #clause { #(#variants),* }),
                )?
            }
        }
        Item::Trait(interface) => {
            let mut bare = syn::ItemTrait {
                attrs: Vec::new(),
                vis: Visibility::Inherited,
                ..interface.clone()
            };
            bare.items = bare
                .items
                .into_iter()
                .flat_map(|member| match member {
                    TraitItem::Macro(call) => cfg_macro_items(&call.mac),
                    _ => vec![member],
                })
                .filter(|member| !matches!(member, TraitItem::Fn(method) if is_test(&method.attrs)))
                .collect();
            Declaration {
                members: bare.items.iter().map(span).collect(),
                add_member: insert(
                    interface.brace_token.span.open().byte_range().end,
                    "fn added(&self);",
                ),
                ..public_item(
                    item,
                    &interface.attrs,
                    &interface.vis,
                    &interface.ident,
                    bare.to_token_stream(),
                )?
            }
        }
        _ => return None,
    })
}

fn structure(record: &syn::ItemStruct) -> Option<Declaration> {
    let (name, generics, clause) = (&record.ident, &record.generics, &record.generics.where_clause);
    let shown: Vec<_> = record
        .fields
        .iter()
        .filter(|field| is_public(&field.vis) && !is_test(&field.attrs))
        .collect();
    let (rest, add_member) = match &record.fields {
        Fields::Named(named) => (
            quote!(#clause { #(#shown),* }),
            insert(named.brace_token.span.open().byte_range().end, "pub added: u8,"),
        ),
        fields => (quote!(#fields #clause;), None),
    };
    Some(Declaration {
        types: shown.iter().map(|field| span(&field.ty)).collect(),
        members: shown.iter().map(span).collect(),
        add_member,
        ..public_item(
            record,
            &record.attrs,
            &record.vis,
            name,
            quote!(struct #name #generics #rest),
        )?
    })
}
