//! A whole store, from one place to another.

use drover_model::{Counters, Crontab};
use drover_store::{Cause, Existing, Papers, copy, inspect};

use super::*;

#[test]
fn a_store_in_use_is_copied_whole_out_of_a_file_and_back_into_one() {
    let (file, mut store) = store_in(Place::folder(), (1..=1200).map(waiting).collect());
    let crontabs = vec![Crontab { uid: 7, text: "\0 \u{1}0 é".into() }];
    let counters = Some(Counters { next_job: 1201, next_revision: 1201 });
    store.commit(&Changes { crontabs, counters, ..Changes::default() }).unwrap();
    Papers::open(&file.location()).unwrap().put("members/n1", b"mark").unwrap();

    let (middle, end) = (Place::empty(), Place::folder());
    let there = copy(&file.location(), &middle.location(), Existing::Refuse).unwrap();
    assert!(there.contains(&("attempts".to_owned(), 1200)), "{there:?}");
    assert_eq!(copy(&middle.location(), &end.location(), Existing::Refuse).unwrap(), there);
    let original = store.load(30, 0).unwrap();
    for place in [middle, end] {
        assert_eq!(inspect(&place.location()).unwrap(), inspect(&file.location()).unwrap());
        let copied = Store::open(place.location()).unwrap().load(30, 0).unwrap();
        assert_eq!((&copied.jobs, copied.counters), (&original.jobs, original.counters));
        assert_eq!(copied.crontabs[0].text, original.crontabs[0].text);
        assert_eq!(Papers::open(&place.location()).unwrap().get("members/n1").unwrap().unwrap(), b"mark");
    }
}

#[test]
fn a_store_is_replaced_only_when_asked_and_keeps_its_epoch() {
    let ((backup, _), (place, _)) = (store_in(Place::folder(), vec![waiting(1)]), store_of(vec![waiting(2)]));
    let epoch = Store::open(place.location()).unwrap().epoch();
    let refused = copy(&backup.location(), &place.location(), Existing::Refuse).unwrap_err();
    assert!(matches!(refused.cause, Cause::Occupied), "{refused}");
    let empty = Place::empty();
    assert_eq!(inspect(&empty.location()).unwrap(), None);
    assert!(copy(&empty.location(), &place.location(), Existing::Replace).is_err());

    copy(&backup.location(), &place.location(), Existing::Replace).unwrap();
    let mut restored = Store::open(place.location()).unwrap();
    assert_eq!((restored.epoch(), jobs_in(&restored.load(30, 0).unwrap())), (epoch + 1, vec![waiting(1)]));
}
