//! The paths of an HDF5 file, found by following the links of its groups.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, anyhow, bail};
use hdf5_reader::btree_v1::collect_btree_v1_leaves_storage;
use hdf5_reader::io::Cursor;
use hdf5_reader::local_heap::LocalHeap;
use hdf5_reader::messages::link::{self, LinkTarget};
use hdf5_reader::messages::{MSG_LINK, MSG_LINK_INFO, MSG_SYMBOL_TABLE, link_info};
use hdf5_reader::symbol_table::SymbolTableNode;

use super::file::{File, Object, Space};
use crate::Result;
use crate::error::{catch_panic, is_system_error};
use crate::formats::foreign::Contents;
use crate::options::Limits;
use crate::terminal;
use ndnpy::Window;

/// Links can make a small file list any number of paths.
const MAX_PATHS: usize = 1_000_000;
const MAX_DEPTH: usize = 100;
/// The HDF5 library follows no more soft links for one path.
const MAX_SOFT_LINKS: usize = 16;

/// What a path leads to.
#[derive(Clone)]
pub enum Node {
    Object(Rc<Object>),
    /// A soft link to this path, where there is nothing.
    Dangling(String),
    Unreadable(String),
}

pub struct Member {
    pub path: String,
    pub node: Node,
}

pub struct Tree {
    pub file: File,
    /// The first is the root group, whose path is empty.
    pub members: Vec<Member>,
    /// The first path of the object at each address.
    paths: HashMap<u64, String>,
}

impl Tree {
    pub fn open(window: &Window, limits: Limits) -> Result<Self> {
        let file = File::open(window, limits)?;
        let root = Rc::new(file.object(file.root_address()?).context("the root group")?);
        let mut walk = Walk {
            file: &file,
            root: root.clone(),
            members: Vec::new(),
            ancestors: Vec::new(),
            objects: HashMap::new(),
            links: HashMap::new(),
        };
        walk.links(&root).context("the root group")?;
        walk.visit(String::new(), Node::Object(root))?;
        let members = walk.members;
        let addresses = members.iter().rev().filter_map(|member| match &member.node {
            Node::Object(object) => Some((object.address, member.path.clone())),
            _ => None,
        });
        Ok(Self { paths: addresses.collect(), file, members })
    }

    /// Where a stored reference leads. The root group has the empty path.
    pub fn path_of(&self, reference: &[u8]) -> Result<Option<&str>> {
        let address = Cursor::new(reference).read_offset(self.file.space.offset_size)?;
        let path = self.paths.get(&address).map(String::as_str);
        self.file.charge(path.map_or(0, str::len))?;
        Ok(path)
    }

    /// The object at a path. If there is none, `contents` gets the reason.
    pub fn object<'a>(
        &self,
        path: &str,
        node: &'a Node,
        contents: &mut Contents,
    ) -> Option<&'a Object> {
        match node {
            Node::Object(object) => return Some(object),
            Node::Dangling(target) => {
                contents.note(path, format!("this link is left out, as nothing is at {target:?}"));
            }
            Node::Unreadable(why) => contents.arrays.push((path.into(), Err(anyhow!(why.clone())))),
        }
        None
    }
}

/// A group's links, in the order that h5py lists them, and the place of each name among them.
#[derive(Default)]
struct Links {
    list: Vec<(String, LinkTarget)>,
    places: HashMap<String, usize>,
}

struct Walk<'a> {
    file: &'a File,
    root: Rc<Object>,
    members: Vec<Member>,
    /// The addresses of the groups that are being visited.
    ancestors: Vec<u64>,
    objects: HashMap<u64, Rc<Object>>,
    links: HashMap<u64, Rc<Links>>,
}

impl Walk<'_> {
    fn visit(&mut self, path: String, node: Node) -> Result<()> {
        if self.members.len() > MAX_PATHS || self.ancestors.len() > MAX_DEPTH {
            bail!("the HDF5 file has over {MAX_PATHS} paths, or over {MAX_DEPTH} levels");
        }
        self.file.charge(path.len())?;
        let group = match &node {
            Node::Object(object) if !object.is_dataset() => object.clone(),
            _ => {
                self.members.push(Member { path, node });
                return Ok(());
            }
        };
        let links = match self.links(&group) {
            Ok(links) => links,
            Err(error) => return self.visit(path, unreadable(error)?),
        };
        let prefix = if self.ancestors.is_empty() { String::new() } else { format!("{path}/") };
        self.members.push(Member { path, node });
        if self.ancestors.contains(&group.address) {
            return Ok(());
        }
        self.ancestors.push(group.address);
        let mut children = Vec::new();
        for (name, target) in &links.list {
            children.push((name, self.follow(&group, target, &mut 0).or_else(unreadable)?));
        }
        // A group's own arrays come before those of the groups in it.
        children.sort_by_key(|(_, node)| matches!(node, Node::Object(it) if !it.is_dataset()));
        for (name, node) in children {
            self.visit(format!("{prefix}{name}"), node)?;
        }
        self.ancestors.pop();
        Ok(())
    }

    fn follow(
        &mut self,
        group: &Rc<Object>,
        target: &LinkTarget,
        hops: &mut usize,
    ) -> Result<Node> {
        let path = match target {
            &LinkTarget::Hard { address } => {
                if !self.objects.contains_key(&address) {
                    self.objects.insert(address, Rc::new(self.file.object(address)?));
                }
                return Ok(Node::Object(self.objects[&address].clone()));
            }
            LinkTarget::External { filename, .. } => {
                bail!("an HDF5 link to another file is not followed; open {filename:?} itself")
            }
            LinkTarget::Soft { path } => path,
        };
        *hops += 1;
        let mut current = if path.starts_with('/') { self.root.clone() } else { group.clone() };
        for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
            let links = self.links(&current)?;
            let next = match links.places.get(name) {
                Some(&place) if *hops <= MAX_SOFT_LINKS => &links.list[place].1,
                _ => return Ok(Node::Dangling(path.clone())),
            };
            match self.follow(&current, next, hops)? {
                Node::Object(object) => current = object,
                other => return Ok(other),
            }
        }
        Ok(Node::Object(current))
    }

    fn links(&mut self, group: &Object) -> Result<Rc<Links>> {
        if !self.links.contains_key(&group.address) {
            let list = catch_panic(|| match group.find(MSG_SYMBOL_TABLE) {
                Some(table) => old_links(self.file, &table.body),
                None => new_links(self.file, group),
            });
            let list = list.context("the HDF5 group's list of members is damaged")?;
            let places = list.iter().map(|(name, _)| name.clone()).zip(0..).collect();
            self.links.insert(group.address, Rc::new(Links { list, places }));
        }
        Ok(self.links[&group.address].clone())
    }
}

/// A damaged member is listed with the reason, but a failure of the system ends the listing.
fn unreadable(error: anyhow::Error) -> Result<Node> {
    if is_system_error(&error) {
        Err(error)
    } else {
        Ok(Node::Unreadable(terminal::message(&error)))
    }
}

fn new_links(file: &File, group: &Object) -> Result<Vec<(String, LinkTarget)>> {
    let own = group.messages.iter().filter(|message| message.kind == MSG_LINK);
    let mut bodies: Vec<Vec<u8>> = own.map(|message| message.body.clone()).collect();
    if let Some(info) = group.find(MSG_LINK_INFO) {
        let info = file.space.parse(link_info::parse, &info.body)?;
        let (heap, index) = (info.fractal_heap_address, info.btree_name_index_address);
        bodies.extend(file.dense_messages(MSG_LINK, heap, index)?);
    }
    let links = bodies.iter().map(|body| file.space.parse(link::parse, body));
    let mut links = links.collect::<Result<Vec<_>>>()?;
    links.sort_by(|a, b| (a.creation_order, &a.name).cmp(&(b.creation_order, &b.name)));
    Ok(links.into_iter().map(|link| (link.name, link.target)).collect())
}

/// Before HDF5 1.8, a group was a B-tree of nodes with entries, whose names are in a heap.
fn old_links(file: &File, table: &[u8]) -> Result<Vec<(String, LinkTarget)>> {
    const SOFT_LINK: u32 = 2;
    let Space { ref window, ref storage, offset_size, length_size } = file.space;
    let mut cursor = Cursor::new(table);
    let (tree, heap) = (cursor.read_offset(offset_size)?, cursor.read_offset(offset_size)?);
    let heap = LocalHeap::parse_at_storage(&**storage, heap, offset_size, length_size)?;
    let names = window.read_range(heap.data_segment_address, heap.data_segment_size)?;
    let text = |offset: u64| -> Result<String> {
        let rest = Cursor::new(&names).slice_from(offset)?;
        let text = String::from_utf8_lossy(super::datatype::until_nul(rest));
        file.charge(size_of::<(String, LinkTarget)>() + text.len())?;
        Ok(text.into_owned())
    };
    let mut links = Vec::new();
    for (_, address) in collect_btree_v1_leaves_storage(
        &**storage,
        tree,
        offset_size,
        length_size,
        None,
        &[],
        None,
    )? {
        let count = Cursor::new(&window.read_range(address.saturating_add(6), 2)?).read_u16_le()?;
        let entry_len = u64::from(offset_size) + u64::from(length_size) + 24;
        let node = window.read_range(address, 8 + u64::from(count) * entry_len)?;
        for entry in
            SymbolTableNode::parse(&mut Cursor::new(&node), offset_size, length_size)?.entries
        {
            let target = if entry.cache_type == SOFT_LINK {
                LinkTarget::Soft { path: text(Cursor::new(&entry.scratch).read_u32_le()?.into())? }
            } else {
                LinkTarget::Hard { address: entry.object_header_address }
            };
            links.push((text(entry.link_name_offset)?, target));
        }
    }
    Ok(links)
}
