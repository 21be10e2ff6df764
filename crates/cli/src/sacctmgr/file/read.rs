//! From the lines of a dump to the edits that make the records agree with it.

use drover_model::ROOT;
use drover_model::accounts::{Key, Term};
use drover_wire::command::{AccountEdit, Entity, Verb};

use crate::common::{Error, Result};
use crate::sacctmgr::complaint;

/// Returns the cluster's name too. `cluster` takes the place of the name in the file.
pub fn edits(text: &str, cluster: Option<&str>, is_clean: bool) -> Result<(String, Vec<AccountEdit>)> {
    let (mut parent, mut name_in_force) = (ROOT.to_owned(), None);
    // A QOS may be named before its own line.
    let (mut first, mut edits) = (Vec::new(), Vec::new());
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
        let mistake =
            |phrase: &str, advice: &str| complaint(format_args!("{phrase}\n Problem with line({number})"), advice);
        let parts = parts(line).ok_or_else(|| mistake("A quote is not closed", "a value ends on its own line"))?;
        let Some((head, options)) = parts.split_first() else { continue };
        let form = "a line is `Cluster`, `QOS`, `Parent`, `Account` or `User`, then ` - NAME`, then `:KEY=VALUE`s";
        let (title, name) = head.split_once('-').ok_or_else(|| mistake("Misformatted line", form))?;
        let name = Term::parse(name).filter(|term| term.key == Key::Name && term.names().count() == 1);
        let name = name.ok_or_else(|| mistake("Misformatted line", form))?.value.to_lowercase();
        let read = |word: &String| {
            let term =
                Term::parse(word).filter(|term| ![Key::Name, Key::User, Key::Account, Key::Parent].contains(&term.key));
            term.ok_or_else(|| mistake(&format!("Unknown option: {word}"), "sacctmgr --help lists the keys"))
        };
        let mut terms = options.iter().map(read).collect::<Result<Vec<_>, Error>>()?;
        let edit = |verb: Verb, entity: Entity, name: &str, terms: &[Term]| AccountEdit {
            verb: verb.into(),
            entity: entity.into(),
            conditions: Vec::new(),
            settings: [Term::new(Key::Name, name)].iter().chain(terms).map(ToString::to_string).collect(),
            line: number,
        };
        let entity = match title.trim().to_ascii_lowercase().as_str() {
            "qos" => {
                first.push(edit(Verb::Define, Entity::Qos, &name, &[]));
                Entity::Qos
            }
            "cluster" | "machine" if name_in_force.is_some() => {
                return Err(mistake("You can only add one cluster at a time.", "give each cluster a file of its own"));
            }
            "cluster" | "machine" => {
                let name: &String = name_in_force.insert(cluster.map_or(name, str::to_lowercase));
                edits.extend(is_clean.then(|| edit(Verb::Clear, Entity::Cluster, name, &[])));
                edits.push(edit(Verb::Define, Entity::Cluster, name, &terms));
                continue;
            }
            _ if name_in_force.is_none() => {
                return Err(mistake("You need to specify a cluster name first", "begin with a line `Cluster - NAME`"));
            }
            "parent" if terms.is_empty() => {
                parent = name;
                continue;
            }
            "account" | "project" => {
                terms.push(Term::new(Key::Parent, &parent));
                Entity::Account
            }
            "user" => {
                terms.push(Term::new(Key::Account, &parent));
                Entity::User
            }
            _ => return Err(mistake("Misformatted line", form)),
        };
        edits.push(edit(Verb::Define, entity, &name, &terms));
    }
    let cluster =
        name_in_force.ok_or_else(|| complaint("The file names no cluster", "begin it with a line `Cluster - NAME`"))?;
    first.append(&mut edits);
    Ok((cluster, first))
}

/// Splits a line at its colons, up to any comment. `None` if a quote is left open.
///
/// A piece with no `=` in its key's place belongs to the value before it, as in `MaxWall=1:00:00` and
/// `GrpTRES=gres/gpu:a100=2`.
fn parts(line: &str) -> Option<Vec<String>> {
    let (mut pieces, mut piece, mut quote) = (Vec::new(), String::new(), None);
    for letter in line.chars() {
        match (letter, quote) {
            ('#', None) => break,
            (':', None) => {
                pieces.push(std::mem::take(&mut piece));
                continue;
            }
            ('\'' | '"', None) => quote = Some(letter),
            (_, Some(open)) if open == letter => quote = None,
            _ => {}
        }
        piece.push(letter);
    }
    let mut parts: Vec<String> = Vec::new();
    for piece in pieces.iter().chain([&piece]).map(|piece| piece.trim()).filter(|piece| !piece.is_empty()) {
        let ends_in_resource = |last: &str| {
            last.to_ascii_uppercase().contains("TRES")
                && !last.ends_with(['\'', '"'])
                && last
                    .rsplit(['=', ','])
                    .next()
                    .is_some_and(|tail| tail.starts_with(|letter: char| letter.is_ascii_alphabetic()))
        };
        let is_number = piece.starts_with(|letter: char| letter.is_ascii_digit());
        match parts.last_mut().filter(|last| last.contains('=') && (is_number || ends_in_resource(last))) {
            Some(last) => *last += &format!(":{piece}"),
            None => parts.push(piece.to_owned()),
        }
    }
    quote.is_none().then_some(parts)
}
