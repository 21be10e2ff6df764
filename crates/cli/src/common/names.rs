//! Names of users and groups. A look-up may ask a directory server, so none is made twice.

use std::cell::RefCell;
use std::collections::HashMap;

use drover_sys::users;

#[derive(Default)]
pub struct Names {
    users: RefCell<HashMap<u32, String>>,
    groups: RefCell<HashMap<u32, String>>,
}

impl Names {
    /// The user's name, or the number if there is none.
    pub fn user(&self, uid: u32) -> String {
        let look_up = || users::by_uid(uid).map_or_else(|| uid.to_string(), |user| user.name);
        self.users.borrow_mut().entry(uid).or_insert_with(look_up).clone()
    }

    /// The group's name, or the number if there is none.
    pub fn group(&self, gid: u32) -> String {
        let look_up = || users::group_name(gid).unwrap_or_else(|| gid.to_string());
        self.groups.borrow_mut().entry(gid).or_insert_with(look_up).clone()
    }
}

/// Reads a user's name or number.
pub fn uid_named(text: &str) -> Option<u32> {
    users::by_name(text).map(|user| user.uid).or_else(|| text.parse().ok())
}

/// Reads a group's name or number.
pub fn gid_named(text: &str) -> Option<u32> {
    users::group_id(text).or_else(|| text.parse().ok())
}
