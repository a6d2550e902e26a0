//! Groups rows by keys of any Arrow type, by encoding each row's keys as bytes.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_row::{RowConverter, SortField};

use super::labels::{Known, as_column};
use crate::host::{interrupt, memory};
use crate::{AnyColumn, Device, Error, Groups, Result};

/// Arrow aborts when it runs out of memory, so it is given only this many rows to encode at a time.
const PIECE: usize = 1024;

impl Groups {
    /// Groups by one or more arrays of keys of any type: strings and dictionaries too.
    pub fn from_arrow(device: &Device, keys: &[ArrayRef]) -> Result<Self> {
        let [first, rest @ ..] = keys else { return Self::by(&[]) };
        if let Some((index, other)) = rest.iter().enumerate().find(|(_, other)| other.len() != first.len()) {
            return Err(Error::UnequalLengths {
                what: format!("key column {}", index + 2),
                expected: first.len(),
                found: other.len(),
            });
        }
        if rest.is_empty() && first.data_type().is_integer() {
            return Self::new(&AnyColumn::from_arrow(device, first)?);
        }
        let piece =
            |start: usize, len| keys.iter().map(|keys| plain(keys.slice(start, len))).collect::<Result<Vec<_>>>();
        let fields = piece(0, 0)?.iter().map(|keys| SortField::new(keys.data_type().clone())).collect();
        let (converter, rows) = (RowConverter::new(fields)?, first.len());
        let (mut known, mut labels) = (Known::new(), memory::with_capacity(rows)?);
        for start in (0..rows).step_by(PIECE) {
            interrupt::check()?;
            for key in &converter.convert_columns(&piece(start, PIECE.min(rows - start))?)? {
                labels.push(known.label_bytes(key.data())?);
            }
        }
        Self::new(&as_column(device, labels)?)
    }
}

/// Replaces a dictionary's indices by its values. The converter would encode the whole dictionary for every piece.
fn plain(keys: ArrayRef) -> Result<ArrayRef> {
    match keys.as_any_dictionary_opt() {
        Some(dictionary) => Ok(arrow_select::take::take(dictionary.values(), dictionary.keys(), None)?),
        None => Ok(keys),
    }
}
