//! Reading a recording of rigid bodies from CSV.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};
use tradelane::glam::{Quat, Vec3};

use crate::body::Body;

const COLUMNS: [&str; 13] = ["tick", "id", "event", "x", "y", "z", "qx", "qy", "qz", "qw", "vx", "vy", "vz"];
/// About nine hours, which still replays in seconds.
const MAX_TICKS: u64 = 1_000_000;

/// One body on one tick.
pub struct Row {
    /// Counted from the first row's tick.
    pub tick: u64,
    /// The file's own number for the body.
    pub id: u64,
    /// `None` for a despawn.
    pub body: Option<Body>,
}

/// The rows in tick order, or an error that names the first bad line.
pub fn read(path: &Path) -> Result<Vec<Row>> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {path:?} as UTF-8 text"))?;
    parse(&text).with_context(|| format!("{path:?} is not a recording"))
}

fn parse(text: &str) -> Result<Vec<Row>> {
    let delimiter = text.bytes().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
    let mut reader =
        ReaderBuilder::new().delimiter(delimiter).trim(Trim::All).flexible(true).from_reader(text.as_bytes());
    let header = reader.headers()?.clone();
    let find = |name: &str| {
        let index = header.iter().position(|column| column.eq_ignore_ascii_case(name));
        index.ok_or_else(|| anyhow!("its first line lacks the column `{name}`: write {}", COLUMNS.join(",")))
    };
    let column_indices = COLUMNS.map(find).into_iter().collect::<Result<_>>()?;
    let mut parser = Parser { column_indices, width: header.len(), ticks: None, is_live: BTreeMap::new() };
    let mut rows = Vec::new();
    for record in reader.records() {
        let record = record?;
        if record.iter().any(|cell| !cell.is_empty()) {
            let line = record.position().map_or(0, csv::Position::line);
            rows.push(parser.row(&record).with_context(|| format!("line {line}"))?);
        }
    }
    ensure!(!rows.is_empty(), "it has no rows");
    Ok(rows)
}

struct Parser {
    /// The index in the file of each of [`COLUMNS`].
    column_indices: Vec<usize>,
    width: usize,
    /// The first tick, and the last so far.
    ticks: Option<(u64, u64)>,
    is_live: BTreeMap<u64, bool>,
}

impl Parser {
    fn row(&mut self, record: &StringRecord) -> Result<Row> {
        ensure!(record.iter().skip(self.width).all(str::is_empty), "it has more values than there are columns");
        let cell = |column: usize| record.get(self.column_indices[column]).unwrap_or_default();
        let wrong = |column: usize, wanted: &str| anyhow!("`{}` is {:?}, not {wanted}", COLUMNS[column], cell(column));
        let whole = |column| cell(column).parse::<u64>().map_err(|_| wrong(column, "a whole number"));
        let (tick, id) = (whole(0)?, whole(1)?);

        let (first, last) = self.ticks.unwrap_or((tick, tick));
        ensure!(tick >= last, "tick {tick} comes after tick {last}: sort the rows");
        ensure!(tick - first <= MAX_TICKS, "a recording is at most {MAX_TICKS} ticks long");
        self.ticks = Some((first, tick));

        let event = cell(2).to_ascii_lowercase();
        match (event.as_str(), self.is_live.insert(id, event != "despawn")) {
            ("spawn", None) | ("move", Some(true)) => {}
            ("despawn", Some(true)) => return Ok(Row { tick: tick - first, id, body: None }),
            ("spawn", Some(_)) => bail!("the id {id} was used before"),
            ("move" | "despawn", _) => bail!("there is no body {id} to {event}"),
            _ => return Err(wrong(2, "spawn, move or despawn")),
        }
        let number = |column| {
            let number = cell(column).parse::<f32>().ok().filter(|number| number.abs() < 1e9);
            number.ok_or_else(|| wrong(column, "a number below 1e9, such as -1.25"))
        };
        let numbers = (3..COLUMNS.len()).map(number).collect::<Result<Vec<_>>>()?;
        let rotation = Quat::from_slice(&numbers[3..7]);
        ensure!(rotation.length() > 0.0, "the rotation is all zeros: write 0,0,0,1 for none");
        let body = Body { position: Vec3::from_slice(&numbers), rotation, velocity: Vec3::from_slice(&numbers[7..]) };
        Ok(Row { tick: tick - first, id, body: Some(body) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SPAWN: &str = "7,1,spawn,1,2,3,0,0,0,1,4,5,6";

    #[test]
    fn a_file_saved_by_a_spreadsheet_reads_the_same() {
        let rows =
            parse(&format!("\u{feff}{}\r\n{SPAWN}\r\n,,,\r\n9, 1 ,Despawn\r\n", COLUMNS.join(", ").to_uppercase()))
                .unwrap();
        let body =
            Body { position: Vec3::new(1.0, 2.0, 3.0), rotation: Quat::IDENTITY, velocity: Vec3::new(4.0, 5.0, 6.0) };
        assert_eq!(rows.iter().map(|row| (row.tick, row.body)).collect::<Vec<_>>(), [(0, Some(body)), (2, None)]);
    }

    #[test]
    fn semicolons_and_tabs_separate_too() {
        let text = format!("{}\n{SPAWN}", COLUMNS.join(","));
        for delimiter in [";", "\t"] {
            assert_eq!(parse(&text.replace(',', delimiter)).unwrap()[0].body, parse(&text).unwrap()[0].body);
        }
    }

    #[test]
    fn a_wrong_row_is_named_with_its_line() {
        for (row, complaint) in [
            ("6,1,despawn", "line 3: tick 6 comes after tick 7"),
            ("8,2,move", "line 3: there is no body 2 to move"),
            (SPAWN, "line 3: the id 1 was used before"),
            ("8,1,move,NaN", "line 3: `x` is \"NaN\""),
            ("8,1,move,1,5,2,3,0,0,0,1,4,5,6", "line 3: it has more values"),
            ("9999999,1,despawn", "line 3: a recording is at most"),
        ] {
            let error = parse(&format!("{}\n{SPAWN}\n{row}", COLUMNS.join(","))).err().unwrap();
            assert!(format!("{error:#}").starts_with(complaint), "{error:#}");
        }
    }
}
