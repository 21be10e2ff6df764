//! Users and groups, through NSS. Any of these can block on a directory server, and a failed look-up finds nothing.

use std::ffi::CString;
use std::path::PathBuf;

use nix::unistd::{self, Gid, Group, Uid};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    pub name: String,
    pub uid: u32,
    pub gid: u32,
    pub home: PathBuf,
    pub shell: PathBuf,
}

impl From<unistd::User> for User {
    fn from(user: unistd::User) -> Self {
        Self { name: user.name, uid: user.uid.as_raw(), gid: user.gid.as_raw(), home: user.dir, shell: user.shell }
    }
}

pub fn by_uid(uid: u32) -> Option<User> {
    unistd::User::from_uid(Uid::from_raw(uid)).ok()?.map(User::from)
}

pub fn by_name(name: &str) -> Option<User> {
    unistd::User::from_name(name).ok()?.map(User::from)
}

/// The first part of the account's comment field.
pub fn full_name(name: &str) -> Option<String> {
    Some(unistd::User::from_name(name).ok()??.gecos.to_string_lossy().split(',').next()?.to_owned())
}

pub fn group_name(gid: u32) -> Option<String> {
    Group::from_gid(Gid::from_raw(gid)).ok()?.map(|group| group.name)
}

pub fn group_id(name: &str) -> Option<u32> {
    Group::from_name(name).ok()?.map(|group| group.gid.as_raw())
}

/// `gid`, and every group that lists the user as a member.
pub fn groups_of(name: &str, gid: u32) -> Vec<u32> {
    let groups = CString::new(name).ok().and_then(|name| unistd::getgrouplist(&name, Gid::from_raw(gid)).ok());
    groups.map_or_else(|| vec![gid], |groups| groups.into_iter().map(Gid::as_raw).collect())
}

/// This process's effective uid.
pub fn own_uid() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// This process's effective gid.
pub fn own_gid() -> u32 {
    rustix::process::getegid().as_raw()
}
