//! Writing: one name in an archive, and the names under it.

use std::collections::BTreeSet;
use std::io::Write;

use super::fields::{Attributes, Stored, WriteField};
use super::items::{Item, Items};
use super::node::unpickled;
use crate::engine::WriteSettings;
use crate::engine::plan::Stated;
use crate::error::{Result, WriteNpzError, error};
use crate::format::DType;
use crate::npy::WriteNpyExt;
use crate::npz::{Archive, NpzReader, NpzWriter};

pub struct Slot<'a> {
    writer: &'a mut dyn Write,
    archive: &'a mut Archive,
    /// In an update, the file names that were there before this value, and that it has not replaced.
    earlier: &'a mut BTreeSet<String>,
    /// The values of the pickled dicts that structs are replacing, as far as no field has replaced them.
    pickled: &'a mut Items,
    /// The whole name, unless this is the whole archive.
    name: Option<String>,
    settings: WriteSettings,
}

type WriteSlot<T> = fn(&T, Slot<'_>) -> Result<()>;

impl Slot<'_> {
    pub fn write_archive<W: Write>(
        npz: &mut NpzWriter<W>,
        write: impl FnOnce(Slot<'_>) -> Result<()>,
    ) -> Result<(), WriteNpzError> {
        let (writer, archive) = npz.parts();
        let earlier = &mut archive.replaceable_names().map(String::from).collect();
        Ok(write(Slot {
            writer,
            archive,
            earlier,
            pickled: &mut Items::default(),
            name: None,
            settings: WriteSettings::default(),
        })?)
    }

    /// Writes a field of a struct. `None` has no member.
    pub fn field<T: WriteField + ?Sized>(
        &mut self,
        name: &str,
        attributes: Attributes,
        value: Option<&T>,
    ) -> Result<()> {
        let name = self.whole_name(name);
        let mut settings = self.settings.clone();
        settings.dtype =
            attributes.dtype(T::STORED).map_err(|error| self.archive.in_member(&name, error))?;
        self.write(name, settings, T::STORED, value, T::write)
    }

    fn whole_name(&self, name: &str) -> String {
        self.name.as_ref().map_or_else(|| name.to_owned(), |own| format!("{own}/{name}"))
    }

    fn write<T: ?Sized>(
        &mut self,
        name: String,
        settings: WriteSettings,
        stored: Stored,
        value: Option<&T>,
        write: WriteSlot<T>,
    ) -> Result<()> {
        self.check_is_no_pickle_above(&name)?;
        let file_name = format!("{name}.npy");
        let keeps_others = stored == Stored::Struct && value.is_some();
        self.unfold(&name, keeps_others).map_err(|error| self.archive.in_member(&name, error))?;
        let was_there = self.earlier.remove(&file_name);
        if value.is_none() || !stored.is_one_member() {
            if was_there {
                self.archive.remove(&file_name)?;
            } else if !name.ends_with(".npy") && self.earlier_dtype(&name)?.is_some() {
                // Other writers may leave the suffix out.
                self.archive.remove(&name)?;
            }
        }
        // A `Vec` that has shrunk must not keep its old end. A struct leaves what it has no field for.
        if stored == Stored::Collection || (stored == Stored::Struct && value.is_none()) {
            self.remove_under(&name)?;
        }
        let Some(value) = value else { return Ok(()) };
        let before = self.archive.added_count();
        write(value, self.named(name.clone(), settings))?;
        if keeps_others {
            self.keep_pickled(&name)?;
        }
        // Without a member it would be missing. This is what NumPy saves for `[]`.
        if self.archive.added_count() == before {
            self.named(name, WriteSettings::default()).array(&[0.0f64; 0][..])?;
        }
        Ok(())
    }

    fn named(&mut self, name: String, settings: WriteSettings) -> Slot<'_> {
        Slot {
            writer: self.writer,
            archive: self.archive,
            earlier: self.earlier,
            pickled: self.pickled,
            name: Some(name),
            settings,
        }
    }

    /// Takes apart the pickled dicts that `name` lies in, and with `is_struct` the one that it replaces.
    fn unfold(&mut self, name: &str, is_struct: bool) -> Result<()> {
        for file_name in [format!("{name}.npy"), name.to_owned()].iter().filter(|_| is_struct) {
            if let Some(path) = self.archive.path()
                && self.earlier_dtype(file_name)?.is_some_and(|dtype| dtype.has_objects())
            {
                let item = unpickled(NpzReader::open(path)?.array(file_name)?)?;
                self.pickled.0.insert(name.to_owned(), item);
                break;
            }
        }
        #[cfg(feature = "pickle")]
        for end in
            name.match_indices('/').map(|found| found.0).chain(is_struct.then_some(name.len()))
        {
            self.pickled.unfold(&name[..end])?;
        }
        self.pickled.0.remove(name);
        Ok(())
    }

    /// Makes members of what a pickled dict held, and the struct that replaces it has no field for.
    fn keep_pickled(&mut self, name: &str) -> Result<()> {
        for (key, item) in self.pickled.take_folder(name).0 {
            let name = format!("{name}/{key}");
            let is_free = !self.earlier.contains(&format!("{name}.npy"));
            match item {
                Item::Array(array) if is_free => self.named(name, Default::default()).array(&array),
                #[cfg(feature = "pickle")]
                Item::Value(value) if is_free => self.named(name, Default::default()).array(&value),
                _ => Err(self
                    .archive
                    .in_member(&name, error!(Name, "more than one value has this name"))),
            }?;
        }
        Ok(())
    }

    /// The dtype of the array that the archive had under exactly this file name before the update.
    fn earlier_dtype(&self, file_name: &str) -> Result<Option<DType>> {
        let Some(path) = self.archive.path().filter(|_| self.earlier.contains(file_name)) else {
            return Ok(None);
        };
        Ok(NpzReader::open(path)?.array(file_name).ok().map(|npy| npy.dtype().clone()))
    }

    /// A key of a pickled dict cannot be replaced by itself, and would still be read.
    fn check_is_no_pickle_above(&self, name: &str) -> Result<()> {
        for (end, _) in name.match_indices('/') {
            let outer = self.earlier_dtype(&format!("{}.npy", &name[..end]))?;
            if outer.is_some_and(|dtype| dtype.has_objects()) {
                let error = error!(
                    Name,
                    "it would lie inside the pickle {:?}; remove that member first",
                    &name[..end]
                );
                return Err(self.archive.in_member(name, error));
            }
        }
        Ok(())
    }

    fn remove_under(&mut self, name: &str) -> Result<()> {
        self.pickled.take_folder(name);
        // `0` is the character after `/`.
        let inside = self.earlier.range(format!("{name}/")..format!("{name}0"));
        for file_name in Vec::from_iter(inside.cloned()) {
            self.earlier.remove(&file_name);
            self.archive.remove(&file_name)?;
        }
        Ok(())
    }

    /// Writes one array under exactly this name.
    pub fn array<T: WriteNpyExt + ?Sized>(self, array: &T) -> Result<()> {
        let stated = self.settings.dtype.clone().map(|dtype| Stated { field: Vec::new(), dtype });
        self.archive.add_array(
            self.writer,
            self.name.unwrap_or_default(),
            &self.settings,
            &|consume| {
                array.npy_values(&mut |mut values| {
                    values.stated.extend(stated.clone());
                    consume(values)
                })
            },
        )
    }

    pub(super) fn list<T>(
        mut self,
        items: &[T],
        stored: Stored,
        write: WriteSlot<T>,
    ) -> Result<()> {
        items.iter().enumerate().try_for_each(|(number, item)| {
            self.write(
                self.whole_name(&number.to_string()),
                self.settings.clone(),
                stored,
                Some(item),
                write,
            )
        })
    }

    /// Writes them in the order of their keys, so that equal maps give equal files.
    pub(super) fn entries<'e, K: AsRef<str> + 'e, T: WriteField + 'e>(
        mut self,
        entries: impl IntoIterator<Item = (&'e K, &'e T)>,
    ) -> Result<()> {
        let mut entries =
            Vec::from_iter(entries.into_iter().map(|(key, value)| (key.as_ref(), value)));
        entries.sort_unstable_by_key(|&(key, _)| key);
        entries.into_iter().try_for_each(|(key, value)| {
            let name = self.whole_name(key);
            if key.contains('/') && !T::STORED.is_one_member() {
                let error = error!(
                    Name,
                    "a key for several members cannot hold a slash, which would end it"
                );
                return Err(self.archive.in_member(&name, error));
            }
            self.write(name, self.settings.clone(), T::STORED, Some(value), T::write)
        })
    }

    #[cfg(feature = "serde")]
    pub(super) fn locate(&self, error: crate::Error) -> crate::Error {
        self.archive.in_member(self.name.as_deref().unwrap_or_default(), error)
    }
}
