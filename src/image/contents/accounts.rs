//! The users and groups of `/etc/passwd` and `/etc/group`.

use super::{Files, Found};

/// A file is `None` if a mount replaces it or it was too large to keep. One that the image lacks is empty.
#[derive(Clone, Copy, Debug)]
pub struct Accounts<'a> {
    passwd: Option<&'a str>,
    group: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct User<'a> {
    pub uid: u32,
    /// The primary group, which is root's for a user that the file lacks.
    pub gid: u32,
    /// `None` for a number that the file lacks.
    pub name: Option<&'a str>,
}

impl<'a> Accounts<'a> {
    pub fn of(files: &Files<'a>) -> Self {
        let text = |path| match files.find(path) {
            Found::Entry(entry) => entry.text(),
            Found::Missing => Some(""),
            Found::Mounted | Found::Loop => None,
        };
        Self { passwd: text("/etc/passwd"), group: text("/etc/group") }
    }

    /// By name or by number. `None` if the image does not tell.
    pub fn user(&self, user: &str) -> Option<User<'a>> {
        let number = user.parse().ok();
        let mut listed = rows(self.passwd?)
            .filter_map(|(name, uid, gid)| Some(User { uid, gid: gid.parse().ok()?, name: Some(name) }));
        match number {
            Some(uid) => Some(listed.find(|listed| listed.uid == uid).unwrap_or(User { uid, gid: 0, name: None })),
            None => listed.find(|listed| listed.name == Some(user)),
        }
    }

    /// The number of a user who is given by name or by number.
    pub fn uid(&self, user: &str) -> Option<u32> {
        user.parse().ok().or_else(|| Some(self.user(user)?.uid))
    }

    /// The number of a group that is given by name or by number.
    pub fn gid(&self, group: &str) -> Option<u32> {
        group.parse().ok().or_else(|| rows(self.group?).find(|&(name, ..)| name == group).map(|(_, gid, _)| gid))
    }

    pub fn group_name(&self, gid: u32) -> Option<&'a str> {
        rows(self.group?).find(|&(_, listed, _)| listed == gid).map(|(name, ..)| name)
    }

    /// The groups that list the user as a member.
    pub fn further_groups(&self, user: User<'_>) -> Vec<u32> {
        let is_member = |members: &str| members.split(',').any(|member| Some(member) == user.name);
        let groups = rows(self.group.unwrap_or_default());
        groups.filter(|&(_, _, members)| is_member(members)).map(|(_, gid, _)| gid).collect()
    }
}

/// The first, third and fourth fields, which are laid out alike in both files.
fn rows(text: &str) -> impl Iterator<Item = (&str, u32, &str)> {
    text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
        let mut fields = line.trim().split(':');
        Some((fields.next()?, fields.nth(1)?.parse().ok()?, fields.next().unwrap_or_default()))
    })
}
