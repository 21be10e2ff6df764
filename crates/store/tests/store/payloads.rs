//! Scripts and environments.

use drover_model::Payload;
use drover_store::payload_id;

use super::*;

fn storing(payloads: impl IntoIterator<Item = Payload>) -> Changes {
    let payloads = payloads.into_iter().map(|payload| (payload_id(&payload), Arc::new(payload))).collect();
    Changes { payloads, ..Changes::default() }
}

fn environment() -> Vec<Vec<u8>> {
    (0..200).map(|number| format!("VARIABLE_{number}={:90}", number).into_bytes()).collect()
}

#[test]
fn a_payload_comes_back_as_it_went_in() {
    let script = vec![0xFF; 5000];
    let payloads = [
        Payload::default(),
        Payload { script: script.clone(), ..Payload::default() },
        Payload { script, environment: environment(), arguments: vec![vec![]], umask: 0o27, ..Payload::default() },
        Payload {
            script: b"true".into(),
            environment: vec![b"A=1".into(), vec![], b"A=1".into()],
            ..Payload::default()
        },
    ];
    let (_dir, mut store) = store_of(vec![]);
    let reader = store.reader().unwrap();
    for _again in 0..2 {
        store.commit(&storing(payloads.clone())).unwrap();
        for payload in &payloads {
            assert_eq!(reader.payload(&payload_id(payload)).unwrap().as_ref(), Some(payload));
        }
    }
    assert_eq!(reader.payload(b"unknown").unwrap(), None);
}

#[test]
fn one_changed_variable_does_not_cost_a_whole_copy() {
    let (dir, mut store) = store_in(Place::folder(), vec![]);
    let varied = (0..200).map(|changed| {
        let mut environment = environment();
        environment[changed].push(b'!');
        Payload { environment, ..Payload::default() }
    });
    store.commit(&storing(varied)).unwrap();
    drop(store);
    let whole_copies = 200 * environment().concat().len() as u64;
    let size = std::fs::metadata(dir.path().join("drover.db")).unwrap().len();
    assert!(size < whole_copies / 3, "{size} bytes, against {whole_copies}");
}

#[test]
fn a_payload_goes_with_its_last_job_and_comes_back_from_the_archive() {
    let payload =
        |id: u32| Payload { script: format!("{id:200}").into(), environment: environment(), ..Payload::default() };
    let submit = |store: &mut Store, id: u32, script: u32, end: Timestamp| {
        let mut job = ended(id, JobState::Completed, 10, end);
        Arc::make_mut(&mut job.request).payload_id = payload_id(&payload(script));
        let counters = Some(drover_model::Counters { next_job: 100, next_revision: 100 });
        store.commit(&Changes { jobs: vec![job], counters, ..storing([payload(script)]) }).unwrap();
    };
    let ((_place, mut store), folder) = (store_of(vec![]), Place::folder());
    for (id, script, end) in [(1, 1, 20), (2, 2, 20), (3, 3, 20), (4, 3, 90)] {
        submit(&mut store, id, script, end);
    }
    let (archive, reader) = (folder.path().join("archive"), store.reader().unwrap());
    let kept = || [1, 2, 3].map(|id| reader.payload(&payload_id(&payload(id))).unwrap() == Some(payload(id)));
    assert_eq!(store.purge(50, Some(&archive)).unwrap(), 3);
    assert!(store.sweep().unwrap());
    // The same script comes again in the middle of the sweep.
    submit(&mut store, 5, 2, 90);
    while store.sweep().unwrap() {}
    assert_eq!(kept(), [false, true, true]);
    let first = prost::Message::decode_length_delimited(&std::fs::read(&archive).unwrap()[..]).unwrap();
    store.unarchive(vec![first]).unwrap();
    assert_eq!(kept(), [true; 3]);
}
