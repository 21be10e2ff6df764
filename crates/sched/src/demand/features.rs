//! Feature expressions: `a&b`, `a,b`, `a|b`, `!a`, `(a|b)&c`, `a*2`, `[a|b]` and `[a*1&b*2]`.
//!
//! As in Slurm, `&` and `|` have no precedence: they apply from left to right.

use drover_model::{Code, Failure, Resources};

use crate::NodeSet;
use crate::inventory::Site;

pub(super) const SYMBOLS: [char; 8] = ['&', ',', '|', '(', ')', '[', ']', '*'];
/// Bounds the parser's recursion.
const MOST_NESTING: usize = 16;
/// Bounds the bitmaps that one demand keeps.
const MOST_TERMS: usize = 1024;

/// One way to satisfy an expression.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Choice {
    /// Every node of the job is one of these.
    pub nodes: NodeSet,
    /// So many of them are in each of these sets.
    pub counts: Vec<(NodeSet, usize)>,
    /// Each node must be in those of these that it offers.
    pub modes: Vec<String>,
}

impl Choice {
    /// How many nodes its counts call for.
    pub fn counted_nodes(&self) -> usize {
        self.counts.iter().fold(0, |sum, (_, count)| sum.saturating_add(*count))
    }
}

/// `--prefer`, which is tried first and in place of the constraint.
pub(super) fn preferred(text: &str, site: &Site, within: &NodeSet) -> Result<Vec<Choice>, Failure> {
    if text.is_empty() {
        return Ok(Vec::new());
    }
    super::modes::choices(text, site, within)
        .map_err(|failure| Failure { phrase: "Invalid preferred feature specification".to_owned(), ..failure })
}

/// The nodes on which `--batch` would have the script run.
pub(super) fn batch_nodes(resources: &Resources, site: &Site, within: &NodeSet) -> Result<Option<NodeSet>, Failure> {
    let text = &resources.batch_constraint;
    if text.is_empty() {
        return Ok(None);
    }
    let reworded = |failure| Failure {
        phrase: "Job --batch option is invalid or not a subset of --constraints".to_owned(),
        ..failure
    };
    let nodes = union(&choices(text, site, within, &[]).map_err(reworded)?);
    let is_constrained = |name: &str| resources.constraint.split(SYMBOLS).any(|other| other == name);
    match text.split(SYMBOLS).find(|name| !name.is_empty() && !is_constrained(name)) {
        Some(name) => Err(reworded(Code::InvalidFeature.because(format!("name {name:?} in --constraint as well")))),
        None => Ok(Some(nodes)),
    }
}

pub(super) fn union(choices: &[Choice]) -> NodeSet {
    let mut nodes = NodeSet::default();
    choices.iter().for_each(|choice| nodes.union_with(&choice.nodes));
    nodes
}

/// The ways to satisfy `text` with nodes of `within`, in the order written. There is at least one.
/// No node is taken to have the features in `absent`.
pub(super) fn choices(text: &str, site: &Site, within: &NodeSet, absent: &[&str]) -> Result<Vec<Choice>, Failure> {
    let mut parser =
        Parser { text, rest: text, site, within, absent, terms: 0, counts: Vec::new(), alternatives: Vec::new() };
    let nodes = if text.is_empty() { within.clone() } else { parser.whole()? };
    let Parser { counts, mut alternatives, .. } = parser;
    if alternatives.is_empty() {
        return Ok(vec![Choice { nodes, counts, modes: Vec::new() }]);
    }
    alternatives.iter_mut().for_each(|alternative| alternative.intersect_with(&nodes));
    Ok(alternatives.into_iter().map(|nodes| Choice { nodes, counts: counts.clone(), modes: Vec::new() }).collect())
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    site: &'a Site,
    within: &'a NodeSet,
    absent: &'a [&'a str],
    terms: usize,
    counts: Vec<(NodeSet, usize)>,
    alternatives: Vec<NodeSet>,
}

impl Parser<'_> {
    fn whole(&mut self) -> Result<NodeSet, Failure> {
        let nodes = self.sequence(0)?;
        if !self.rest.is_empty() {
            return Err(self.invalid(&format!("has {:?} where &, | or its end should be", self.rest)));
        }
        if self.text.contains('[') || self.counts.len() < 2 {
            return Ok(nodes);
        }
        Err(self.invalid("has several counts; put them in brackets, as in [a*1&b*2]"))
    }

    fn sequence(&mut self, depth: usize) -> Result<NodeSet, Failure> {
        let mut nodes = self.counted_term(depth)?;
        loop {
            if self.take_and() {
                // Scripts that join features leave one of these at the end, and Slurm lets it pass.
                if !self.rest.is_empty() {
                    nodes.intersect_with(&self.counted_term(depth)?);
                }
            } else if self.take('|') {
                if depth == 0 && self.text.contains(['[', '*']) {
                    return Err(self.invalid("has | beside brackets or a count; put its alternatives in parentheses"));
                }
                nodes.union_with(&self.counted_term(depth)?);
            } else {
                return Ok(nodes);
            }
        }
    }

    /// A term with a count asks for that many such nodes, and leaves the others free.
    fn counted_term(&mut self, depth: usize) -> Result<NodeSet, Failure> {
        if depth == 0 && self.take('[') {
            return self.brackets();
        }
        let nodes = self.term(depth)?;
        if depth == 0 && self.count(&nodes)? { Ok(self.within.clone()) } else { Ok(nodes) }
    }

    fn brackets(&mut self) -> Result<NodeSet, Failure> {
        if self.text.matches('[').count() > 1 {
            return Err(self.invalid("has more than one pair of brackets; a job may have one"));
        }
        let mut nodes = self.term(1)?;
        if self.count(&nodes)? {
            while self.take_and() {
                nodes = self.term(1)?;
                if !self.count(&nodes)? {
                    return Err(self.invalid("needs a count for every feature in its brackets, as in [a*1&b*2]"));
                }
            }
            nodes = self.within.clone();
        } else {
            self.alternatives.push(nodes.clone());
            while self.take('|') {
                let alternative = self.term(1)?;
                nodes.union_with(&alternative);
                self.alternatives.push(alternative);
            }
        }
        if self.take(']') { Ok(nodes) } else { Err(self.invalid("has brackets that are not like [a|b] or [a*1&b*2]")) }
    }

    fn term(&mut self, depth: usize) -> Result<NodeSet, Failure> {
        self.terms += 1;
        if depth > MOST_NESTING || self.terms > MOST_TERMS {
            return Err(self.invalid(&format!("has over {MOST_TERMS} terms or {MOST_NESTING} levels; simplify it")));
        }
        let mut nodes = self.within.clone();
        if self.take('!') {
            nodes.subtract(&self.term(depth + 1)?);
        } else if self.take('(') {
            nodes = self.sequence(depth + 1)?;
            if !self.take(')') {
                return Err(self.invalid("has a ( without its )"));
            }
        } else {
            let (site, name) = (self.site, self.word().to_owned());
            nodes.intersect_with(site.features.get(&name).ok_or_else(|| self.unknown(&name))?);
            if self.absent.contains(&name.as_str()) {
                nodes = NodeSet::default();
            }
        }
        Ok(nodes)
    }

    /// Reads `*N` if it comes next.
    fn count(&mut self, nodes: &NodeSet) -> Result<bool, Failure> {
        if !self.take('*') {
            return Ok(false);
        }
        let count = self.word().parse::<u32>().ok().filter(|count| *count > 0);
        let count = count.ok_or_else(|| self.invalid("needs a number of nodes after *"))?;
        self.counts.push((nodes.clone(), count as usize));
        Ok(true)
    }

    fn word(&mut self) -> &str {
        let end = self.rest.find(SYMBOLS).unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(end);
        self.rest = rest;
        word
    }

    fn take_and(&mut self) -> bool {
        self.take('&') || self.take(',')
    }

    fn take(&mut self, symbol: char) -> bool {
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn unknown(&self, name: &str) -> Failure {
        if name.is_empty() {
            return self.invalid("lacks a feature's name next to an operator");
        }
        Code::InvalidFeature.because(format!("no node has the feature {name:?}; `sinfo -o '%N %f'` lists them"))
    }

    fn invalid(&self, why: &str) -> Failure {
        Code::InvalidFeature.because(format!("{:?} {why}", self.text))
    }
}
