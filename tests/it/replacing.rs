//! What a save keeps of the file that it replaces, and `AtomicFile`.

use std::fs;
use std::io::{ErrorKind, Write};

use ndnpy::{AtomicFile, write_npy};

use crate::support::{folder, names_in, says};

#[test]
fn an_atomic_file_replaces_the_old_one_only_when_it_is_finished() {
    let folder = folder();
    let path = folder.path().join("notes");
    fs::write(&path, "old").unwrap();
    AtomicFile::create(&path).unwrap().write_all(b"dropped").unwrap();
    let mut file = AtomicFile::create(&path).unwrap();
    file.write_all(b"new").unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"old");
    file.finish().unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"new");
    assert_eq!(names_in(folder.path()), ["notes"]);

    let error = says(AtomicFile::create(folder.path().join("missing/x")), &["missing/x"]);
    assert_eq!(error.kind(), ErrorKind::NotFound);
}

#[cfg(unix)]
#[test]
fn a_save_to_a_descriptor_replaces_the_contents_of_its_file() {
    use std::os::fd::AsRawFd;

    use crate::support::{array, native, storing};
    let folder = folder();
    let path = folder.path().join("x.npy");
    let file = fs::File::create(&path).unwrap();
    let descriptor = format!("/dev/fd/{}", file.as_raw_fd());
    write_npy(&descriptor, &[0u8; 1000]).unwrap();
    write_npy(&descriptor, &2.5).unwrap();
    says(storing("u1").save(&descriptor, &-1), &["-1"]);
    assert_eq!(fs::read(&path).unwrap(), native(array("scalar")));
    assert_eq!(file.metadata().unwrap().len(), array("scalar").len() as u64);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux keeps them")]
fn acls_and_extended_attributes_are_those_of_the_old_file() {
    let folder = folder();
    // The standard library has no calls for attributes, so Python sets and lists them.
    let python = |code: &str| {
        let output = std::process::Command::new("python3")
            .args(["-c", &format!("import os, struct\n{code}")])
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let list = || {
        python(
            "for f in 'shared', 'plain': \
             print(os.stat(f).st_mode, {a: os.getxattr(f, a) for a in sorted(os.listxattr(f))})",
        )
    };
    let save_both = || {
        for name in ["shared", "plain"] {
            write_npy(folder.path().join(name), &1).unwrap();
        }
    };
    save_both();
    // The ACL lets the owner and user 1234 read and write, and gives the group nothing.
    python(
        "entries = [(1, 6, -1), (2, 6, 1234), (4, 0, -1), (16, 6, -1), (32, 0, -1)]\n\
         acl = struct.pack('<I', 2) + b''.join(struct.pack('<HHi', *e) for e in entries)\n\
         os.setxattr('shared', 'system.posix_acl_access', acl)\n\
         os.setxattr('shared', 'user.origin', b'lab')\n\
         os.setxattr('shared', 'user.empty', b'')\n\
         os.setxattr('.', 'system.posix_acl_default', acl)",
    );
    let before = list();
    assert!(before.contains("user.origin") && before.matches("posix_acl").count() == 1);
    save_both();
    assert_eq!(list(), before);
}

#[test]
fn many_files_are_finished_in_order_up_to_the_first_that_fails() {
    const COUNT: usize = 150;
    let folder = folder();
    let path = |number: usize| folder.path().join(number.to_string());
    let file = |number: usize, text: &str| {
        let mut file = AtomicFile::create(path(number)).unwrap();
        file.write_all(text.as_bytes()).unwrap();
        if number.is_multiple_of(7) { file.sync(number.is_multiple_of(2)) } else { file }
    };
    let texts = || (0..COUNT).map(|number| fs::read_to_string(path(number)).unwrap_or_default());
    AtomicFile::finish_all((0..COUNT).map(|number| file(number, "old"))).unwrap();
    assert!(texts().all(|text| text == "old"));

    let files = (0..COUNT).map(|number| {
        let file = file(number, "new");
        if number == 100 {
            fs::remove_file(path(number)).and_then(|()| fs::create_dir(path(number))).unwrap();
        }
        file
    });
    says(AtomicFile::finish_all(files), &["100"]);
    assert!(texts().eq([vec!["new"; 100], vec![""], vec!["old"; 49]].concat()));
    assert_eq!(names_in(folder.path()).len(), COUNT);
}

#[test]
fn an_atomic_file_can_be_finished_on_another_thread() {
    let folder = folder();
    let file = AtomicFile::create(folder.path().join("x")).unwrap();
    std::thread::spawn(|| file.finish()).join().unwrap().unwrap();
    assert_eq!(names_in(folder.path()), ["x"]);
}

/// Such a save goes to the disk in parts.
#[test]
fn a_large_save_that_replaces_a_file_has_the_same_bytes_as_a_new_one() {
    let (folder, large) = (folder(), crate::support::numbered(2500, 1000));
    let (npy, npz) = (folder.path().join("x.npy"), folder.path().join("x.npz"));
    let [new, replaced] = [(); 2].map(|()| {
        write_npy(&npy, &large).unwrap();
        let mut archive = ndnpy::NpzWriter::create(&npz).unwrap();
        archive.add_array("x", &large).and_then(|()| archive.finish()).unwrap();
        [&npy, &npz].map(|path| fs::read(path).unwrap())
    });
    assert!(new == replaced);
}
