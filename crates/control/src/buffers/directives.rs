//! What each directive means. DataWarp judges the keys that are not known here; burst_buffer/directory refuses them.

use drover_config::Buffers;
use drover_model::text::capacity;
use drover_model::{
    BufferCopy, BufferKind, BufferPool, BufferRequest, Code, CopyKind, Failure, PersistentRequest, split_buffer_path,
};

use super::Depot;
use super::script::Line;

const VERBS: &str = "jobdw, persistentdw, stage_in, stage_out, swap, create_persistent or destroy_persistent";
const MAX_NAME_BYTES: usize = 128;
pub(super) const JOB_VARIABLE: &str = "DW_JOB_STRIPED";
pub(super) const PRIVATE_VARIABLE: &str = "DW_JOB_PRIVATE";
pub(super) const PERSISTENT_PREFIX: &str = "DW_PERSISTENT_STRIPED_";

type Parsed<T> = Result<T, String>;

pub(super) struct Reader<'a> {
    pub config: &'a Buffers,
    pub depot: &'a Depot,
    /// For `swap`, which is an amount for each.
    pub nodes: u32,
    pub request: BufferRequest,
}

/// The words of a directive that have not been taken yet.
struct Words<'a>(Vec<&'a str>);

impl<'a> Words<'a> {
    /// White space in quotes does not end a word.
    fn split(text: &'a str) -> Self {
        let mut quote = None;
        let ends_word = move |c: char| {
            if quote.is_none_or(|open| open == c) && (c == '"' || c == '\'') {
                quote = quote.xor(Some(c));
            }
            quote.is_none() && c.is_whitespace()
        };
        Self(text.split(ends_word).filter(|word| !word.is_empty()).collect())
    }

    fn first(&mut self) -> &'a str {
        if self.0.is_empty() { "" } else { self.0.remove(0) }
    }

    fn take(&mut self, key: &str) -> Parsed<Option<&'a str>> {
        let value = |word: &'a str| word.strip_prefix(key)?.strip_prefix('=');
        let given: Vec<_> = self.0.extract_if(.., |word| value(word).is_some()).filter_map(value).collect();
        let unquoted = |text: &'a str| ['"', '\''].iter().find_map(|&it| text.strip_prefix(it)?.strip_suffix(it));
        match given[..] {
            [] => Ok(None),
            [text] => match unquoted(text).unwrap_or(text) {
                "" => Err(format!("{key}= has no value")),
                text => Ok(Some(text)),
            },
            _ => Err(format!("{key}= is given twice")),
        }
    }

    fn need(&mut self, key: &str) -> Parsed<&'a str> {
        self.take(key)?.ok_or_else(|| format!("it needs {key}="))
    }

    fn flag(&mut self, name: &str) -> bool {
        self.0.extract_if(.., |word| *word == name).count() > 0
    }
}

impl<'a> Reader<'a> {
    pub fn read(mut self, lines: &[Line]) -> Result<BufferRequest, Failure> {
        let mut all: Vec<_> = lines
            .iter()
            .map(|line| (line, Words::split(self.config.directive_in(&line.text).unwrap_or_default())))
            .collect();
        // These refer to the buffers that the others declare.
        all.sort_by_key(|(_, words)| matches!(words.0.first(), Some(&("stage_in" | "stage_out" | "swap"))));
        for (line, mut words) in all {
            let read = if self.config.kind == BufferKind::Lua { self.lua(&mut words) } else { self.apply(&mut words) };
            read.map_err(|cause| line.refusal(Code::InvalidBuffer, cause))?;
        }
        Ok(self.request)
    }

    fn is_directory(&self) -> bool {
        self.config.kind == BufferKind::Directory
    }

    /// All else on the line is for the site's script.
    fn lua(&mut self, words: &mut Words) -> Parsed<()> {
        let bytes = words.take("capacity")?.map_or(Ok(0), size)?;
        match words.take("pool")?.or(Some(self.request.pool.clone().as_str()).filter(|name| !name.is_empty())) {
            Some(name) => self.claim(self.pool(Some(name))?, bytes),
            None => {
                self.request.bytes = self.request.bytes.saturating_add(bytes);
                Ok(())
            }
        }
    }

    fn apply(&mut self, words: &mut Words) -> Parsed<()> {
        match words.first() {
            "jobdw" => self.own_buffer(words)?,
            "swap" => self.swap(words)?,
            "persistentdw" => {
                let name = self.name(words)?;
                if self.request.destroys.iter().any(|it| it.name == name) {
                    return Err(format!("{name} is destroyed before the job runs, so it cannot be used"));
                }
                self.request.uses.push(name);
            }
            "create_persistent" => self.create(words)?,
            "destroy_persistent" => {
                let (name, hurry) = (self.new_name(words)?, words.flag("hurry"));
                if self.request.uses.contains(&name) {
                    return Err(format!("{name} is destroyed before the job runs, so it cannot be used"));
                }
                self.request.destroys.push(PersistentRequest { name, hurry, ..PersistentRequest::default() });
            }
            verb @ ("stage_in" | "stage_out") => self.copy(words, verb == "stage_in")?,
            verb => return Err(format!("{verb:?} is not {VERBS}")),
        }
        match words.0.iter().find(|word| self.is_directory() || !word.contains('=')) {
            Some(word) if word.contains('=') => Err(format!("burst_buffer/directory does not know {word:?}")),
            Some(word) => Err(format!("{word:?} is not key=value; put a value with spaces in quotes")),
            None => Ok(()),
        }
    }

    fn own_buffer(&mut self, words: &mut Words) -> Parsed<()> {
        if self.request.bytes > 0 {
            return Err("a job has one buffer of its own, and an earlier line asks for it".to_owned());
        }
        self.request.is_private = self.modes(words)?.0.split(',').any(|mode| mode == "private");
        let bytes = capacity_of(words)?;
        self.claim(self.pool(words.take("pool")?)?, bytes)
    }

    fn swap(&mut self, words: &mut Words) -> Parsed<()> {
        if self.is_directory() {
            return Err("burst_buffer/directory has no swap space".to_owned());
        }
        let bytes = size(words.first())?.saturating_mul(self.nodes.into());
        let own = Some(self.request.pool.as_str()).filter(|name| !name.is_empty());
        self.claim(self.pool(words.take("pool")?.or(own))?, bytes)
    }

    fn claim(&mut self, pool: &BufferPool, bytes: u64) -> Parsed<()> {
        if !self.request.pool.is_empty() && self.request.pool != pool.name {
            return Err(format!("an earlier line names the pool {}, and a job's buffer is in one", self.request.pool));
        }
        self.request.pool.clone_from(&pool.name);
        self.request.bytes = self.in_grains(pool, self.request.bytes.saturating_add(bytes))?;
        Ok(())
    }

    /// With what the job creates in the same pool, it must fit. A back end's own pool may yet grow.
    fn in_grains(&self, pool: &BufferPool, bytes: u64) -> Parsed<u64> {
        let bytes = bytes.checked_next_multiple_of(pool.granularity.max(1)).ok_or("the size is out of range")?;
        if self.is_directory() && bytes.saturating_add(self.request.bytes_in(&pool.name)) > pool.bytes {
            return Err(format!("the pool {} holds only {}; ask for less", pool.name, capacity::format(pool.bytes)));
        }
        Ok(bytes)
    }

    fn create(&mut self, words: &mut Words) -> Parsed<()> {
        let (name, (access, kind)) = (self.new_name(words)?, self.modes(words)?);
        let (bytes, pool) = (capacity_of(words)?, self.pool(words.take("pool")?)?);
        let (pool, bytes) = (pool.name.clone(), self.in_grains(pool, bytes)?);
        self.request.creates.push(PersistentRequest { name, pool, bytes, access, kind, hurry: false });
        Ok(())
    }

    /// Its access modes and its type.
    fn modes(&self, words: &mut Words) -> Parsed<(String, String)> {
        let access = words.take("access_mode")?.or(words.take("access")?).unwrap_or_default();
        let kind = words.take("type")?.unwrap_or_default();
        let (modes, kinds): (&[&str], &[&str]) = match self.is_directory() {
            true => (&["striped", "private"], &["scratch"]),
            false => (&["striped", "private", "ldbalance"], &["scratch", "cache"]),
        };
        // DataWarp lets a mode have limits, as in `striped(MFS=1GiB)`.
        let has_limits = |mode: &str| modes.iter().any(|known| mode.starts_with(known)) || mode.contains('=');
        let is_known = |mode: &str| modes.contains(&mode) || (!self.is_directory() && has_limits(mode));
        if let Some(mode) = access.split(',').find(|mode| !mode.is_empty() && !is_known(mode)) {
            return Err(format!("{mode:?} is not an access mode here; write {}", modes.join(" or ")));
        }
        if !kind.is_empty() && !kinds.contains(&kind) {
            return Err(format!("{kind:?} is not a type of buffer here; write {}", kinds.join(" or ")));
        }
        Ok((access.to_owned(), kind.to_owned()))
    }

    fn pool(&self, name: Option<&str>) -> Parsed<&'a BufferPool> {
        let name = name.unwrap_or(self.depot.default_pool(self.config));
        let known: Vec<_> = self.depot.pools.iter().map(|pool| pool.name.as_str()).collect();
        self.depot.pool(name).ok_or_else(|| match &self.depot.survey {
            Some(Err(cause)) if known.is_empty() => format!("the pools are not known, because {cause}"),
            None => "the back end has not named its pools yet; try again".to_owned(),
            _ if known.is_empty() => "the back end has no pools".to_owned(),
            _ => format!("there is no pool {name:?}; the pools are {}", known.join(", ")),
        })
    }

    /// It becomes part of a path and of a variable, and a number would pass for a job's buffer.
    fn name(&self, words: &mut Words) -> Parsed<String> {
        let name = words.need("name")?;
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
        if !is_plain || name.len() > MAX_NAME_BYTES || !name.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            return Err(format!(
                "a name begins with a letter, and has up to {MAX_NAME_BYTES} letters, digits, _, - and ."
            ));
        }
        Ok(name.to_owned())
    }

    fn new_name(&self, words: &mut Words) -> Parsed<String> {
        let name = self.name(words)?;
        match self.request.creates.iter().chain(&self.request.destroys).any(|it| it.name == name) {
            true => Err(format!("an earlier line creates or destroys {name}")),
            false => Ok(name),
        }
    }

    fn copy(&mut self, words: &mut Words, is_inward: bool) -> Parsed<()> {
        let kind = match words.take("type")? {
            None => CopyKind::Any,
            Some("file") => CopyKind::File,
            Some("directory") => CopyKind::Directory,
            Some("list") => CopyKind::List,
            Some(other) => return Err(format!("{other:?} is not file, directory or list")),
        };
        let source = words.need("source")?;
        let destination = if kind == CopyKind::List { "" } else { words.need("destination")? };
        if self.request.bytes == 0 && self.request.uses.is_empty() {
            return Err("the job has no buffer; add a jobdw or a persistentdw line".to_owned());
        }
        if !self.is_directory() {
            return Ok(());
        }
        let needs_a_shell = |path: &&str| path.starts_with('~') || path.chars().skip(1).any(|c| c == '$');
        if let Some(path) = [source, destination].into_iter().find(needs_a_shell) {
            return Err(format!(
                "no shell expands {path:?}; write the path out, with %u for the user and %j for the job"
            ));
        }
        let (key, inside) = if is_inward { ("destination", destination) } else { ("source", source) };
        if kind != CopyKind::List && (!inside.starts_with('$') || inside.split('/').any(|part| part == "..")) {
            return Err(format!("{key}= must be inside a buffer, as in ${JOB_VARIABLE}/data"));
        }
        [source, destination]
            .into_iter()
            .filter(|path| path.starts_with('$'))
            .try_for_each(|it| self.check_variable(it))?;
        let copy = BufferCopy { kind: kind.into(), source: source.to_owned(), destination: destination.to_owned() };
        if is_inward { &mut self.request.stage_in } else { &mut self.request.stage_out }.push(copy);
        Ok(())
    }

    fn check_variable(&self, path: &str) -> Parsed<()> {
        let (name, _) = split_buffer_path(path).unwrap_or_default();
        let is_set = match name.strip_prefix(PERSISTENT_PREFIX) {
            Some(name) => self.request.uses.iter().any(|used| used == name),
            None => {
                name == JOB_VARIABLE && self.request.bytes > 0 || name == PRIVATE_VARIABLE && self.request.is_private
            }
        };
        if is_set {
            Ok(())
        } else {
            Err(format!("${name} names none of the job's buffers, and no other variable is read"))
        }
    }
}

fn size(text: &str) -> Parsed<u64> {
    capacity::parse(text).map_err(|invalid| invalid.0)
}

fn capacity_of(words: &mut Words) -> Parsed<u64> {
    Some(size(words.need("capacity")?)?)
        .filter(|bytes| *bytes > 0)
        .ok_or_else(|| "capacity= must be more than 0".into())
}
