//! `--multi-prog`: a file that gives each range of tasks its own command.

use std::ops::RangeInclusive;

use drover_model::text::Invalid;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Programs(Vec<Line>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Line {
    number: usize,
    /// Empty for `*`: every task that has no command yet.
    tasks: Vec<RangeInclusive<u32>>,
    words: Vec<Vec<Piece>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Piece {
    Text(char),
    Task,
    /// The task's position among those of its line.
    Offset,
}

impl Programs {
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        let (mut lines, mut pending) = (Vec::new(), String::new());
        for (line, number) in text.lines().chain([""]).zip(1..) {
            let continues = line.bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1;
            pending.push_str(&line[..line.len() - usize::from(continues)]);
            if continues {
                continue;
            }
            let whole = pending.trim();
            if !whole.is_empty() && !whole.starts_with('#') {
                lines.push(read_line(whole, number).map_err(|why| invalid(number, &why))?);
            }
            pending.clear();
        }
        Ok(Self(lines))
    }

    /// The command of each of `count` tasks, with `extra` after the file's arguments.
    pub(super) fn commands(&self, count: u32, extra: &[Vec<u8>]) -> Result<Vec<Vec<Vec<u8>>>, Invalid> {
        let mut commands = vec![Vec::new(); count as usize];
        for line in &self.0 {
            let command = |task: u32, offset: u32| {
                line.words.iter().map(|word| spell(word, task, offset)).chain(extra.iter().cloned()).collect()
            };
            if line.tasks.is_empty() {
                let unset = commands.iter_mut().zip(0..).filter(|(command, _)| command.is_empty());
                unset.for_each(|(slot, task)| *slot = command(task, task));
            }
            for (task, offset) in line.tasks.iter().cloned().flatten().zip(0..) {
                match commands.get_mut(task as usize) {
                    Some(slot) if slot.is_empty() => *slot = command(task, offset),
                    Some(_) => return Err(invalid(line.number, &format!("Duplicate record for task {task}"))),
                    None => return Err(invalid(line.number, &format!("Invalid task id, {task} >= ntasks"))),
                }
            }
        }
        match commands.iter().position(Vec::is_empty) {
            Some(task) => Err(Invalid(format!(
                "Configuration file invalid, no record for task id {task}; add a line for it, or a last one for *"
            ))),
            None => Ok(commands),
        }
    }
}

fn invalid(line: usize, why: &str) -> Invalid {
    Invalid(format!("Line {line} of configuration file invalid: {why}"))
}

fn read_line(text: &str, number: usize) -> Result<Line, String> {
    let (tasks, command) = text.split_once(char::is_whitespace).ok_or("a program must follow the tasks")?;
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let range = first.parse().ok().zip(last.parse().ok()).map(|(first, last)| first..=last);
        range.filter(|range| !range.is_empty()).ok_or_else(|| format!("{tasks:?} is not like 0, 1-3,7 or *"))
    };
    let tasks = if tasks == "*" { Vec::new() } else { tasks.split(',').map(range).collect::<Result<_, _>>()? };
    Ok(Line { number, tasks, words: read_words(command)? })
}

/// Single quotes and backslashes keep spaces and `%` as they are.
fn read_words(text: &str) -> Result<Vec<Vec<Piece>>, String> {
    let (mut words, mut word, mut quoted) = (Vec::new(), None::<Vec<Piece>>, false);
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        let piece = match letter {
            '\'' => {
                quoted = !quoted;
                None
            }
            _ if quoted => Some(Piece::Text(letter)),
            '\\' => letters.next().map(Piece::Text),
            '%' if letters.next_if_eq(&'t').is_some() => Some(Piece::Task),
            '%' if letters.next_if_eq(&'o').is_some() => Some(Piece::Offset),
            _ if letter.is_whitespace() => {
                words.extend(word.take());
                continue;
            }
            _ => Some(Piece::Text(letter)),
        };
        word.get_or_insert_default().extend(piece);
    }
    words.extend(word);
    if quoted { Err("a quote is not closed".to_owned()) } else { Ok(words) }
}

fn spell(word: &[Piece], task: u32, offset: u32) -> Vec<u8> {
    let mut text = String::with_capacity(word.len());
    for piece in word {
        match piece {
            Piece::Text(letter) => text.push(*letter),
            Piece::Task => text += &task.to_string(),
            Piece::Offset => text += &offset.to_string(),
        }
    }
    text.into_bytes()
}
