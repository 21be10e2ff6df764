use super::rows::read;

#[test]
fn a_record_ends_only_when_it_has_all_its_fields() {
    for (why, output, expected) in [
        ("plain", &b"a@@1\nb@@2\n"[..], Some(&["a", "b"][..])),
        ("text with Slurm's own delimiter and line breaks", b"a|b\n\nc@@1\n@@2\n", Some(&["a|b\n\nc", ""])),
        ("text that is not UTF-8", b"\xff@@1\n", Some(&["\u{fffd}"])),
        ("nothing", b"", Some(&[])),
        ("cut short", b"a@@1\nb", None),
        ("a field too many", b"a@@b@@1\n", None),
    ] {
        let mut names = Vec::new();
        let result = read(&mut &output[..], "@@", &["Name", "Id"], |row| {
            assert!(row.number::<u32>("Id").is_some(), "{why}");
            names.push(row.raw("Name").to_owned());
            Ok(())
        });
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        assert_eq!(result.ok().map(|()| &names[..]), expected, "{why}");
    }
}

#[test]
fn memory_is_read_in_any_unit() {
    for (text, mib) in [("mem=400M", 400), ("cpu=2,mem=1.50G", 1536), ("mem=2T", 2 << 20), ("mem=0", 0)] {
        assert_eq!(super::tres(text)["mem"], mib, "{text}");
    }
}
