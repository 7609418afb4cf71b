//! Fails on an import that points up a layer.
//!
//! A `lib.rs` or `mod.rs` lists its modules on one line, such as `// Layers, lowest first: base, server | client, api`.
//! A module may name itself and those before it. Modules with `|` between them are side by side, and may not name each other.

use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};

const HEADING: &str = "// Layers, lowest first:";

/// A source file, and the path of its module from the crate's root.
struct Source {
    module: Vec<String>,
    text: String,
}

fn read_sources(path: &Path, module: &[String], sources: &mut Vec<Source>) {
    for entry in fs::read_dir(path).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let own = if ["lib", "mod"].contains(&&*name) { module.to_vec() } else { [module, &[name]].concat() };
        if path.is_dir() {
            read_sources(&path, &own, sources);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            sources.push(Source { module: own, text: fs::read_to_string(path).unwrap() });
        }
    }
}

/// Adds the paths that start at `tokens`, which are several if there are braces.
fn read_path(mut path: Vec<String>, tokens: &[TokenTree], found: &mut Vec<Vec<String>>) {
    let rest = match tokens {
        [TokenTree::Ident(name), rest @ ..] => {
            match &*name.to_string() {
                "crate" => path.clear(),
                "super" => drop(path.pop()),
                "self" => {}
                name => path.push(name.to_owned()),
            }
            rest
        }
        [TokenTree::Group(braces), ..] => {
            let inside: Vec<_> = braces.stream().into_iter().collect();
            let parts = inside.split(|token| is_mark(token, ',')).filter(|part| !part.is_empty());
            return parts.for_each(|part| read_path(path.clone(), part, found));
        }
        _ => &[],
    };
    match rest {
        [first, second, rest @ ..] if is_mark(first, ':') && is_mark(second, ':') => read_path(path, rest, found),
        _ => found.push(path),
    }
}

fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

/// Adds every path that starts with `crate::` or `super::`, in an import or anywhere else.
fn find_paths(module: &[String], code: TokenStream, found: &mut Vec<Vec<String>>) {
    let tokens: Vec<_> = code.into_iter().collect();
    for (place, token) in tokens.iter().enumerate() {
        match (token, &tokens[..place]) {
            (TokenTree::Group(body), [.., TokenTree::Ident(keyword), name]) if keyword == "mod" => {
                find_paths(&[module, &[name.to_string()]].concat(), body.stream(), found);
            }
            (TokenTree::Group(group), _) => find_paths(module, group.stream(), found),
            (_, [.., first, second]) if is_mark(first, ':') && is_mark(second, ':') => {}
            (TokenTree::Ident(name), _) if (name == "crate" || name == "super") && tokens.len() > place + 1 => {
                read_path(module.to_vec(), &tokens[place..], found);
            }
            _ => {}
        }
    }
}

/// What is wrong with the layers that `parent` lists.
fn check_layers(parent: &Source, list: &str, sources: &[Source]) -> Vec<String> {
    let layer_of = |name: &str| list.split(',').position(|layer| layer.split('|').any(|one| one.trim() == name));
    let (depth, mut problems) = (parent.module.len(), Vec::new());
    let is_module = |path: &[String]| sources.iter().any(|source| source.module == path);
    for source in
        sources.iter().filter(|source| source.module.len() > depth && source.module.starts_with(&parent.module))
    {
        let (own, from) = (&source.module[depth], source.module.join("::"));
        let Some(own_layer) = layer_of(own) else {
            problems.push(format!("{from} is in no layer"));
            continue;
        };
        let mut paths = Vec::new();
        find_paths(&source.module, source.text.parse().unwrap(), &mut paths);
        for path in paths.iter().filter(|path| path.starts_with(&parent.module)) {
            let is_allowed = match path.get(depth).filter(|_| is_module(&path[..=depth])) {
                Some(other) => other == own || layer_of(other).is_some_and(|layer| layer < own_layer),
                // The parent holds all its modules, so only the top layer may use the parent's items. They could be anyone's.
                None => own_layer == list.matches(',').count(),
            };
            problems.extend((!is_allowed).then(|| format!("{from} imports crate::{}", path.join("::"))));
        }
    }
    problems
}

fn check(sources: &[Source]) -> Vec<String> {
    let lists = sources.iter().filter_map(|source| Some((source, source.text.split_once(HEADING)?.1.lines().next()?)));
    lists.flat_map(|(parent, list)| check_layers(parent, list, sources)).collect()
}

#[test]
fn imports_point_down() {
    for name in ["tradelane", "tradelane-bevy"] {
        let mut sources = Vec::new();
        read_sources(&PathBuf::from_iter([env!("CARGO_MANIFEST_DIR"), "../../crates", name, "src"]), &[], &mut sources);
        assert!(
            sources.iter().any(|root| root.module.is_empty() && root.text.contains(HEADING)),
            "{name} has no layers"
        );
        let problems = check(&sources);
        assert!(problems.is_empty(), "in {name}:\n{}", problems.join("\n"));
    }
}

#[test]
fn an_upward_import_is_found_however_it_is_written() {
    let check_with = |module: &str, text: &str| {
        let root = format!("{HEADING} low, left | right, top");
        let files = [("", &*root), ("low", ""), ("left", ""), ("right", ""), ("top", ""), (module, text)];
        let source = |(module, text): (&str, &str)| Source {
            module: module.split_terminator("::").map(String::from).collect(),
            text: text.to_owned(),
        };
        check(&files.map(source))
    };
    let downward = "use crate::low::A; use super::B; pub(crate) fn f() {} mod tests { use super::*; } // crate::top";
    assert_eq!(check_with("left::inner", downward), [""; 0]);
    for (upward, path) in [
        ("use crate::top::A;", "top::A"),
        ("use crate::{low::A, top::{self}};", "top"),
        ("use super::super::top::A as B;", "top::A"),
        ("fn f() { let a: crate::top::A; }", "top::A"),
        ("use crate::right::A;", "right::A"),
        ("use crate::Reexported;", "Reexported"),
        ("use crate::*;", ""),
    ] {
        assert_eq!(check_with("left::inner", upward), [format!("left::inner imports crate::{path}")]);
    }
    assert_eq!(check_with("stray", ""), ["stray is in no layer"]);
}
