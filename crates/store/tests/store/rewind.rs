//! Making a backup fit to replace the store that grew out of it.

use drover_model::{Crontab, PersistentBuffer};
use drover_store::rewind::rewind;

use super::*;

#[test]
fn buffers_stay_as_they_are_now_since_their_files_are_not_turned_back() {
    let [backup, present] = ["old", "new"].map(|name| {
        let (place, mut store) = store_in(Place::folder(), vec![waiting(1)]);
        let buffers = Some(vec![PersistentBuffer { name: name.into(), ..PersistentBuffer::default() }]);
        let crontabs = vec![Crontab { uid: 7, text: name.into() }];
        store.commit(&Changes { buffers, crontabs, ..Changes::default() }).unwrap();
        place
    });
    rewind(backup.path(), Some(present.path()), 0, 0).unwrap();
    let restored = Store::open(backup.location()).unwrap().load(30, 0).unwrap();
    assert_eq!(Vec::from_iter(restored.buffers.iter().map(|buffer| &buffer.name)), ["new"]);
    assert_eq!(restored.crontabs[0].text, "old");
}
