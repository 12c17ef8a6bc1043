//! One file of the index: which of some blobs hold which words.
//!
//! After the number of blobs come their ids, then where each bucket of postings starts, then the
//! postings. The top half of a word's hash picks the bucket; a posting is the rest, and a blob.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

const BUCKETS: usize = 1 << 16;
const MAX_BLOBS: usize = 1 << 16;
/// Bounds the memory that building takes.
const MAX_POSTINGS: usize = 1 << 21;

/// The first half or more of git's id.
pub(super) type BlobId = u128;

pub(super) struct Segment {
    file: File,
    pub(super) blobs: Vec<BlobId>,
}

impl Segment {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let count = read::<4>(&file, 0, 1)?.into_iter().map(u32::from_le_bytes).sum::<u32>() as usize;
        let blobs = read(&file, 4, count.min(MAX_BLOBS))?.into_iter().map(BlobId::from_le_bytes).collect();
        let segment = Self { file, blobs };
        let end = segment.postings_at() + 4 * u64::from(segment.bounds(BUCKETS - 1)?.end);
        if end == segment.file.metadata()?.len() { Ok(segment) } else { Err(io::ErrorKind::InvalidData.into()) }
    }

    /// Places in `blobs`.
    pub(super) fn holding(&self, hash: u32) -> io::Result<Vec<usize>> {
        let bounds = self.bounds((hash >> 16) as usize)?;
        let postings = read(&self.file, self.postings_at() + 4 * u64::from(bounds.start), bounds.len())?;
        let postings = postings.into_iter().map(u32::from_le_bytes);
        Ok(postings
            .filter(|posting| posting >> 16 == hash & 0xffff)
            .map(|posting| (posting & 0xffff) as usize)
            .collect())
    }

    fn bounds(&self, bucket: usize) -> io::Result<std::ops::Range<u32>> {
        match read(&self.file, self.buckets_at() + 4 * bucket as u64, 2)?[..] {
            [start, end] if u32::from_le_bytes(end) as usize <= 4 * MAX_POSTINGS => {
                Ok(u32::from_le_bytes(start)..u32::from_le_bytes(end))
            }
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }

    fn buckets_at(&self) -> u64 {
        4 + 16 * self.blobs.len() as u64
    }

    fn postings_at(&self) -> u64 {
        self.buckets_at() + 4 * (BUCKETS as u64 + 1)
    }
}

fn read<const WIDTH: usize>(file: &File, at: u64, count: usize) -> io::Result<Vec<[u8; WIDTH]>> {
    let mut items = vec![[0; WIDTH]; count];
    file.read_exact_at(items.as_flattened_mut(), at).map(|()| items)
}

#[derive(Default)]
pub(super) struct Builder {
    blobs: Vec<BlobId>,
    /// A word's hash above a blob's place.
    postings: Vec<u64>,
}

impl Builder {
    pub(super) fn add(&mut self, blob: BlobId, mut hashes: Vec<u32>) {
        hashes.sort_unstable();
        hashes.dedup();
        self.postings.extend(hashes.into_iter().map(|hash| u64::from(hash) << 16 | self.blobs.len() as u64));
        self.blobs.push(blob);
    }

    pub(super) fn is_full(&self) -> bool {
        self.blobs.len() == MAX_BLOBS || self.postings.len() >= MAX_POSTINGS
    }

    /// Writes a new file in `folder`, whole or not at all, and starts again.
    pub(super) fn flush(&mut self, folder: &Path) -> io::Result<()> {
        let Self { blobs, mut postings } = std::mem::take(self);
        let Some(first) = blobs.first() else { return Ok(()) };
        postings.sort_unstable();
        let mut out = BufWriter::new(tempfile::NamedTempFile::new_in(folder)?);
        out.write_all(&(blobs.len() as u32).to_le_bytes())?;
        blobs.iter().try_for_each(|blob| out.write_all(&blob.to_le_bytes()))?;
        for bucket in 0..=BUCKETS as u64 {
            out.write_all(&(postings.partition_point(|posting| posting >> 32 < bucket) as u32).to_le_bytes())?;
        }
        postings.iter().try_for_each(|posting| out.write_all(&(*posting as u32).to_le_bytes()))?;
        let file = out.into_inner()?;
        file.as_file().sync_all()?;
        Ok(file.persist(folder.join(format!("{first:032x}"))).map(drop)?)
    }
}
