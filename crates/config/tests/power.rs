//! Settings for power saving and modes that would have no effect.

use drover_config::{Config, Verdict};

const SITE: &str = "NodeName=n[1-4]\nNodeSet=ends Nodes=n1,n4\nPartitionName=main Nodes=ALL\n";

#[test]
fn a_setting_that_has_no_effect_is_not_called_honoured() {
    let both = "SuspendProgram=/a ResumeProgram=/b";
    for (settings, helpers, expected) in [
        (format!("{both} SuspendExcNodes=n[1-2]:1,ends SuspendExcParts=main"), "NodeName=n[1-4]", &[][..]),
        (format!("{both} SuspendExcNodes=n[3-6]"), "", &["SuspendExcNodes=n[5-6]"]),
        (format!("{both} SuspendExcNodes=d1 MaxNodeCount=9"), "NodeName=d1", &[]),
        (format!("{both} SuspendExcParts=main,mian"), "", &["SuspendExcParts=mian"]),
        ("SuspendProgram=/a".to_owned(), "", &["SuspendProgram"]),
        ("ResumeProgram=/b\nResumeFailProgram=/c".to_owned(), "", &["ResumeProgram", "ResumeFailProgram"]),
        (String::new(), "NodeName=n1,m2", &["NodeName"]),
    ] {
        let helpers = format!("{helpers} Feature=flat Helper=/mode");
        let config = Config::parse_with_helpers(&format!("{SITE}{settings}"), &helpers).unwrap();
        let doubted = config.findings().iter().filter(|it| matches!(it.verdict, Verdict::NotSupported(_)));
        assert_eq!(doubted.map(|it| it.key.as_str()).collect::<Vec<_>>(), expected, "{settings} {helpers}");
    }
}
