//! New user, mount, process, network and IPC namespaces. The helper runs twice: once to make them,
//! and again as their first process, whose death ends every other.
#![allow(unsafe_code, reason = "four system calls have no safe wrapper")]

use std::{
    ffi::CString,
    fs::{self, File},
    io,
    os::{fd::AsRawFd, unix::ffi::OsStrExt},
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use anyhow::{Context, Result};
use rustix::{
    event::{PollFd, PollFlags, poll},
    mount::{
        MountFlags, MountPropagationFlags, UnmountFlags, mount, mount_bind_recursive, mount_change,
        unmount,
    },
    net::{AddressFamily, SocketType, socket},
    process::{self, Pid, PidfdFlags, WaitOptions},
    thread::{self, CapabilitiesSecureBits, CapabilitySet, CapabilitySets, UnshareFlags},
};

use super::{Launch, SUBCOMMAND, limits};

pub const IN_FORCE: &str = "Linux namespaces: no home folder, no network, writes only in scratch";

/// Programs and libraries. Of `/etc`, only what starting them needs.
const SYSTEM: [&str; 19] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/nix/store",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/passwd",
    "/etc/group",
    "/etc/hosts",
    "/etc/nsswitch.conf",
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/tty",
    "/dev/random",
    "/dev/urandom",
];

/// The variables travel as data: a plugin's `LD_PRELOAD` must not reach the helper that confines it.
pub fn command(launch: &Launch) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args([SUBCOMMAND, &serde_json::to_string(launch)?])
        .env_clear();
    command.envs(dirs::home_dir().map(|home| ("HOME", home)));
    Ok(command)
}

pub fn enter(launch: &Launch) -> Result<ExitCode> {
    let outcome = if process::getpid().is_init() {
        confine_and_run(launch)
    } else {
        make_namespaces()
    };
    // With no command, all that can fail is the containment itself.
    if launch.command.is_empty() && is_restricted_by_apparmor() {
        return outcome.context(
            "AppArmor restricts user namespaces, as on Ubuntu: run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`",
        );
    }
    outcome
}

fn is_restricted_by_apparmor() -> bool {
    let setting = fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
    setting.is_ok_and(|it| it.trim() == "1")
}

fn make_namespaces() -> Result<ExitCode> {
    close_inherited_files()?;
    let runner = process::pidfd_open(
        process::getppid().context("the runner is gone")?,
        PidfdFlags::empty(),
    )?;
    let (user, group) = (process::getuid().as_raw(), process::getgid().as_raw());
    let flags = UnshareFlags::NEWUSER
        | UnshareFlags::NEWNS
        | UnshareFlags::NEWPID
        | UnshareFlags::NEWNET
        | UnshareFlags::NEWIPC;
    // SAFETY: the file table is not among the things unshared, and there is one thread.
    unsafe { thread::unshare_unsafe(flags) }.context("this system allows no user namespaces")?;
    fs::write("/proc/self/setgroups", "deny")
        .and_then(|()| fs::write("/proc/self/uid_map", format!("0 {user} 1")))
        .and_then(|()| fs::write("/proc/self/gid_map", format!("0 {group} 1")))
        .context("this system restricts user namespaces")?;

    let mut init = Command::new("/proc/self/exe")
        .args(std::env::args_os().skip(1))
        .spawn()?;
    // Even a runner that is killed outright leaves nothing running.
    let ended = process::pidfd_open(Pid::from_child(&init), PidfdFlags::empty())?;
    poll(
        &mut [
            PollFd::new(&runner, PollFlags::IN),
            PollFd::new(&ended, PollFlags::IN),
        ],
        None,
    )?;
    init.kill()?;
    Ok(if init.wait()?.success() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// An open file or socket of the caller's would lead out of every namespace.
fn close_inherited_files() -> Result<()> {
    // SAFETY: it takes no pointers, and nothing in this process has opened a file yet.
    let status = unsafe { libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, 0) };
    if status == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error()).context("containment needs Linux 5.12")
    }
}

fn confine_and_run(launch: &Launch) -> Result<ExitCode> {
    build_root(launch).context("cannot build the contained file system")?;
    raise_loopback().context("cannot bring up the contained loopback")?;
    limits::set()?;
    thread::set_capabilities_secure_bits(
        CapabilitiesSecureBits::NO_ROOT | CapabilitiesSecureBits::NO_ROOT_LOCKED,
    )?;
    let none = CapabilitySet::empty();
    thread::set_capabilities(
        None,
        CapabilitySets {
            effective: none,
            permitted: none,
            inheritable: none,
        },
    )?;
    thread::set_no_new_privs(true)?;
    if launch.command.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    // Or else the host could trace this process, and stop the watch.
    process::set_dumpable_behavior(process::DumpableBehavior::NotDumpable)?;
    limits::watch(launch.writable.clone());
    let host = Pid::from_child(&launch.bare().spawn().context("cannot start the host")?);
    while let Some((ended, status)) = process::wait(WaitOptions::empty())? {
        if ended == host && status.exit_status() == Some(0) {
            return Ok(ExitCode::SUCCESS);
        } else if ended == host {
            break;
        }
    }
    Ok(ExitCode::FAILURE)
}

fn build_root(launch: &Launch) -> Result<()> {
    let root = &launch.mount_point;
    let inside = |path: &Path| root.join(path.strip_prefix("/").unwrap_or(path));
    let empty = |at: &Path| mount("tmpfs", at, "tmpfs", MountFlags::NOSUID, None);
    let bind = |path: &Path| -> Result<()> {
        let target = inside(path);
        if !path.exists() {
            return Ok(());
        } else if path.is_dir() {
            fs::create_dir_all(&target)?;
        } else if !target.exists() {
            fs::create_dir_all(target.parent().unwrap_or(root))?;
            File::create(&target)?;
        }
        mount_bind_recursive(path, target).with_context(|| path.display().to_string())
    };

    mount_change(
        "/",
        MountPropagationFlags::PRIVATE | MountPropagationFlags::REC,
    )?;
    empty(root)?;
    SYSTEM.iter().try_for_each(|path| bind(Path::new(path)))?;
    // These come first, since scratch is often below /tmp.
    let temporary = ["/tmp", "/dev/shm"].map(|path| inside(Path::new(path)));
    for folder in &temporary {
        fs::create_dir_all(folder)?;
        let flags = MountFlags::NOSUID | MountFlags::NODEV;
        mount("tmpfs", folder, "tmpfs", flags, limits::TEMPORARY_FOLDER)?;
    }
    let home = std::env::var_os("HOME")
        .and_then(|home| fs::canonicalize(home).ok())
        .filter(|home| home.parent().is_some());
    // Some systems keep homes below /usr.
    if let Some(home) = home
        .as_deref()
        .map(inside)
        .filter(|home| home.exists() && !temporary.contains(home))
    {
        empty(&home)?;
    }
    let holds_home = |path: &&PathBuf| home.as_ref().is_some_and(|home| home.starts_with(path));
    // A link in a folder that is bound already would lead the mount out of the new root.
    let is_bound = |path: &&PathBuf| inside(path).symlink_metadata().is_ok_and(|it| !it.is_dir());
    launch
        .readable
        .iter()
        .filter(|path| !holds_home(path) && !is_bound(path))
        .chain(&launch.writable)
        .try_for_each(|path| bind(path))?;
    mount_terminals(&root.join("dev")).context("cannot mount /dev/pts")?;
    fs::create_dir(root.join("proc"))?;
    mount(
        "proc",
        root.join("proc"),
        "proc",
        MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC,
        None,
    )?;
    for (name, target) in [
        ("fd", "fd"),
        ("stdin", "fd/0"),
        ("stdout", "fd/1"),
        ("stderr", "fd/2"),
    ] {
        std::os::unix::fs::symlink(format!("/proc/self/{target}"), root.join("dev").join(name))?;
    }

    set_read_only(root, true, libc::AT_RECURSIVE)?;
    // What is bound below them stays read-only.
    for folder in &temporary {
        set_read_only(folder, false, 0)?;
    }
    launch
        .writable
        .iter()
        .try_for_each(|path| set_read_only(&inside(path), false, libc::AT_RECURSIVE))?;
    std::env::set_current_dir(root)?;
    process::pivot_root(".", ".")?;
    Ok(unmount(".", UnmountFlags::DETACH)?)
}

/// A new set of pseudo-terminals, with none of the user's in it.
fn mount_terminals(devices: &Path) -> Result<()> {
    let (folder, flags) = (devices.join("pts"), MountFlags::NOSUID | MountFlags::NOEXEC);
    fs::create_dir(&folder)?;
    mount(
        "devpts",
        folder,
        "devpts",
        flags,
        c"newinstance,ptmxmode=0666,max=64",
    )?;
    Ok(std::os::unix::fs::symlink(
        "pts/ptmx",
        devices.join("ptmx"),
    )?)
}

/// Unlike a remount, this can reach every mount below `path`.
fn set_read_only(path: &Path, read_only: bool, reach: libc::c_int) -> Result<()> {
    let (attr_set, attr_clr) = if read_only {
        (libc::MOUNT_ATTR_RDONLY, 0)
    } else {
        (0, libc::MOUNT_ATTR_RDONLY)
    };
    let attributes = libc::mount_attr {
        attr_set,
        attr_clr,
        propagation: 0,
        userns_fd: 0,
    };
    let path = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: both pointers outlive the call, and the size is that of the structure.
    let status = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            reach,
            &attributes,
            size_of_val(&attributes),
        )
    };
    if status == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error()).context("read-only mounts need Linux 5.12")
    }
}

/// The host's web server listens there, and the driver asks the plugin's API through it.
fn raise_loopback() -> Result<()> {
    let socket = socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    let mut ifr_name = [0; libc::IFNAMSIZ];
    ifr_name[..2].copy_from_slice(&[b'l' as libc::c_char, b'o' as libc::c_char]);
    let request = libc::ifreq {
        ifr_name,
        ifr_ifru: libc::__c_anonymous_ifr_ifru {
            ifru_flags: libc::IFF_UP as libc::c_short,
        },
    };
    // SAFETY: this request reads one `ifreq`, which outlives the call.
    let status = unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) };
    if status == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error().into())
    }
}
