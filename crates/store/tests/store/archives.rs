//! Archives, and the search for jobs that have no end.

use drover_model::ArchivedJob;
use prost::Message;

use super::*;

#[test]
fn what_a_crash_left_of_a_record_does_not_hide_later_ones() {
    for torn in [&[100, 1, 2][..], &[0x80], &[0; 30], &[0xff; 30], &[]] {
        let (_place, mut store) =
            store_of((1..=2).map(|id| ended(id, JobState::Completed, 10, 20 * i64::from(id))).collect());
        let folder = Place::folder();
        let [first, archive, aside] = ["first", "archive", "archive.torn"].map(|name| folder.path().join(name));
        assert_eq!(store.purge(30, Some(&first)).unwrap(), 1);
        std::fs::write(&archive, [&std::fs::read(first).unwrap()[..], torn].concat()).unwrap();
        assert_eq!(store.purge(50, Some(&archive)).unwrap(), 1);
        let bytes = std::fs::read(archive).unwrap();
        let mut rest = &bytes[..];
        let ids = [(); 2].map(|()| ArchivedJob::decode_length_delimited(&mut rest).unwrap().status.unwrap().id);
        assert_eq!((ids, rest.len()), ([1, 2], 0), "{torn:?}");
        assert_eq!(std::fs::read(aside).unwrap_or_default(), torn);
    }
}

#[test]
fn every_job_without_an_end_is_found_over_several_pages() {
    let job = |id| if id % 10 == 0 { ended(id, JobState::Completed, 10, 20) } else { running(id, 10) };
    let ((_place, store), mut found) = (store_of((1..2500).map(job).collect()), Vec::new());
    store.reader().unwrap().unfinished(|id, _| found.push(id)).unwrap();
    assert_eq!(found, (1..2500).filter(|id| id % 10 != 0).collect::<Vec<_>>());
}
