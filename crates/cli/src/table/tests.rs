use super::*;
use crate::fixtures::clock;

type Row = (&'static str, i64);
type Value = fn(Row) -> Cell<'static>;

const FIELDS: Catalogue<Value> = Catalogue {
    noun: "job",
    groups: &[&[
        Field { letter: 'j', name: "Name", header: "NAME", value: |row| Cell::or_null(row.0) },
        Field { letter: 'D', name: "Count", header: "COUNT", value: |row| Cell::Number(row.1) },
        Field { letter: 'M', name: "Used", header: "TIME", value: |row| Cell::Seconds(row.1) },
        Field { letter: ' ', name: "Start", header: "START", value: |row| Cell::Time(row.1) },
    ]],
    separator: |_| "|",
};

/// The header, the line for `row`, and the phrases of any mistakes.
fn render(format: Format, row: Row) -> (String, Vec<String>) {
    let (layout, mut text) = (Layout::new(&format, &FIELDS), String::new());
    layout.header(&mut text, &clock());
    layout.line(&mut text, &clock(), |field| (field.value)(row));
    (text, layout.mistakes.into_iter().map(|mistake| mistake.phrase).collect())
}

#[test]
fn letters_pad_cut_and_keep_the_text_around_them() {
    for (why, format, row, expected) in [
        ("no width is the whole value", "<%j|%D>", ("solver", 7), "<NAME|COUNT>\n<solver|7>\n"),
        ("a width pads and cuts", "%3j|%6D|", ("solver", 7), "NAM|COUNT |\nsol|7     |\n"),
        ("a dot aligns right", "%.3j|%.6D|", ("solver", 7), "NAM| COUNT|\nsol|     7|\n"),
        ("a duration overflows on the right only", "%.4M|%4M", ("", 86400), "TIME|TIME\n1-00:00:00|1-00\n"),
        ("a duration cannot be negative", "%M", ("", -1), "TIME\nINVALID\n"),
        ("absent text is whole or blank", "%j|%5j|%.5j", ("", 0), "NAME|NAME | NAME\n(null)|     |(null\n"),
        ("a cut spares whole letters", "%2j|%4j|", ("été", 0), "NA|NAME|\nét|été |\n"),
        ("a doubled or last % is dropped", "%%j%", ("a", 0), "NAME\na\n"),
        ("%all is small letters, then capitals", "%all", ("a", 5), "NAME|COUNT|TIME\na|5|0:05\n"),
    ] {
        assert_eq!(render(Format::Letters(format.to_owned()), row), (expected.to_owned(), vec![]), "{why}");
    }
}

#[test]
fn names_take_a_width_and_a_suffix() {
    for (format, expected) in [
        ("name", "NAME                \nsolver              \n"),
        ("NAME:,count:0", "NAMECOUNT\nsolver7\n"),
        ("name:|,count:.6 x", "NAME| COUNT x\nsolver|     7 x\n"),
        ("start:", "START\n1970-01-01T00:00:07\n"),
    ] {
        assert_eq!(render(Format::Names(format.to_owned()), ("solver", 7)), (expected.to_owned(), vec![]), "{format}");
    }
}

#[test]
fn a_mistake_is_reported_and_the_rest_is_printed() {
    for (format, expected, culprit) in [
        (Format::Letters("%j %-5D".to_owned()), "NAME %-5D\na %-5D\n", "-"),
        (Format::Letters("%5".to_owned()), "%5\n%5\n", ""),
        (Format::Letters("% %j".to_owned()), "% NAME\n% a\n", " "),
        (Format::Names("nmae,count:".to_owned()), "COUNT\n1\n", "nmae"),
    ] {
        let phrase = format!("Invalid job format specification: {culprit}");
        assert_eq!(render(format, ("a", 1)), (expected.to_owned(), vec![phrase]));
    }
}

#[test]
fn an_absurd_width_is_bounded() {
    let (text, _) = render(Format::Letters("%99999999999999999999999j".to_owned()), ("a", 0));
    assert_eq!(text.len(), 2 * (usize::from(u16::MAX) + 1));
}

#[test]
fn later_keys_break_ties_and_ties_keep_their_order() {
    for (order, expected) in [
        ("D", "b9 a9 b10 a10"),
        ("-D", "b10 a10 b9 a9"),
        ("j,-D", "a10 a9 b10 b9"),
        ("+j,D", "a9 a10 b9 b10"),
        ("-jD", "b9 b10 a9 a10"),
        ("-name,count", "b9 b10 a9 a10"),
        ("", "b10 b9 a10 a9"),
    ] {
        let mut rows = [("b", 10), ("b", 9), ("a", 10), ("a", 9)];
        Order::new(order, &FIELDS).unwrap().sort(&mut rows, |field, row| (field.value)(*row));
        assert_eq!(rows.map(|(name, count)| format!("{name}{count}")).join(" "), expected, "{order}");
    }
    assert_eq!(Order::new("j,q", &FIELDS).err().unwrap().phrase, "Invalid sort specification: q");
}
