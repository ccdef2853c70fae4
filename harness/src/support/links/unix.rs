use std::io;

use super::Link;

pub fn create(link: &Link) -> io::Result<()> {
    std::os::unix::fs::symlink(&link.target, &link.path)
}
