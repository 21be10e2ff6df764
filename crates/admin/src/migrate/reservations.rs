//! Reservations, on the nodes that they have in Slurm. One whose name Drover has is left as it is.

use anyhow::{Context, Result};
use drover_model::Reservation;
use drover_model::text::{licenses, time};
use drover_sys::clock::now;
use drover_wire::command::{Edit, EditReservation, LicenseList, ListEdit, request};

use super::Move;
use super::report::Tally;
use super::slurm::Pairs;

impl Move<'_> {
    pub(super) fn bring_reservations(&mut self) -> Result<()> {
        let (ours, mut tally) = (self.client.nodes()?.reservations, Tally::default());
        let listed = self.slurm.text("scontrol", &["--oneliner", "show", "reservations"])?;
        for line in listed.lines().filter(|line| line.starts_with("ReservationName=")) {
            let name = Pairs::of(line).get("ReservationName");
            if ours.iter().any(|own| own.name == name) {
                tally.known += 1;
                continue;
            }
            let created =
                self.creation(line).and_then(|edit| Ok(self.client.call(request::Body::EditReservation(edit))?));
            match created {
                Ok(_) => tally.new += 1,
                Err(cause) => self.report.fails(format_args!("{cause:#}"), format_args!("reservation {name}")),
            }
        }
        self.report.count("reservations", tally);
        Ok(())
    }

    fn creation(&mut self, line: &str) -> Result<EditReservation> {
        let pairs = Pairs::of(line);
        let whole =
            |added: Vec<String>| (!added.is_empty()).then(|| ListEdit { replaces: true, added, removed: Vec::new() });
        let text = |key| Some(pairs.get(key).to_owned()).filter(|value| !value.is_empty());
        let mut edit = EditReservation {
            edit: Edit::Create.into(),
            name: pairs.get("ReservationName").to_owned(),
            // One that has begun cannot begin in the past.
            start: Some(now().max(pairs.number("StartTime").context("Slurm shows no StartTime")?)),
            end: pairs.number("EndTime"),
            partition: text("PartitionName"),
            features: text("Features"),
            licenses: text("Licenses")
                .map(|it| licenses::parse(&it))
                .transpose()?
                .map(|licenses| LicenseList { licenses }),
            users: whole(pairs.list("Users")),
            groups: whole(pairs.list("Groups")),
            accounts: whole(pairs.list("Accounts")),
            qos: whole(pairs.list("QOS")),
            comment: line.split_once(" Comment=").map(|(_, comment)| comment.trim().to_owned()),
            ..EditReservation::default()
        };
        let mut flags = Vec::new();
        for word in pairs.list("Flags") {
            let (flag, value) = word.split_once('=').unwrap_or((&word, ""));
            edit.idle_seconds = time::parse_seconds(value).ok().flatten().map(|it| it as u32).or(edit.idle_seconds);
            if Reservation::FLAGS.contains(&flag) {
                flags.push(flag.to_owned());
            } else {
                self.report.differs(format_args!("{flag} is left out of the reservation"), &edit.name);
            }
        }
        if text("MaxStartDelay").is_some() {
            self.report.differs("MaxStartDelay is left out of the reservation", &edit.name);
        }
        let has = |start: &str| flags.iter().any(|flag| flag.starts_with(start));
        if ["HOURLY", "DAILY", "WEEK"].into_iter().any(has) && edit.start != pairs.number("StartTime") {
            self.report.differs("It has begun, so its repeats begin late; set StartTime when it has ended", &edit.name);
        }
        if has("REPLACE") {
            edit.node_count = pairs.number("NodeCnt");
        } else if !has("PART_NODES") {
            edit.nodes = whole(if has("ALL_NODES") {
                vec!["ALL".to_owned()]
            } else {
                drover_hostlist::expand(pairs.get("Nodes"))?
            });
            let cores = line.split_whitespace().filter_map(|word| word.strip_prefix("CoreIDs="));
            edit.core_counts =
                cores.map(|ids| Ok(ids.parse::<drover_model::IndexSet>()?.len())).collect::<Result<_>>()?;
        }
        edit.flags = whole(flags);
        Ok(edit)
    }
}
