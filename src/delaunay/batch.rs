//! Many queries at once: their faces, their weight matrix, or interpolated values.

use super::locate::Goal;
use super::{Error, Index, Location, Locator, Query, Rows, Scope};
use crate::runtime::Context;

/// The faces of m queries in d dimensions. A query that is not finite has no vertices and a NaN distance.
#[derive(Clone, Debug, PartialEq)]
pub struct Located {
    /// d + 1 rows of the table for each query, ascending, then -1 in the unused places.
    pub vertices: Vec<i64>,
    /// Their weights, and 0 in the unused places.
    pub weights: Vec<f64>,
    /// Whether each query is in the hull.
    pub inside: Vec<bool>,
    /// Its distance from the hull.
    pub distance: Vec<f64>,
}

/// A matrix in compressed sparse rows, with one row a query and one column a row of the table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WeightMatrix {
    /// Where each row starts, and the last one ends.
    pub starts: Vec<i64>,
    /// The columns of each row, ascending.
    pub columns: Vec<i32>,
    /// Their weights.
    pub weights: Vec<f64>,
}

/// What to answer outside the hull.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outside {
    /// The fill value.
    Fill,
    /// The value at the nearest point of the hull.
    Project,
}

/// The finite queries that got the fill value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Filled {
    /// How many there were.
    pub count: usize,
    /// The first of them.
    pub first: Option<usize>,
}

impl Index {
    /// Finds the face that holds each query or, outside the hull, its nearest point there.
    pub fn locate(&self, queries: Rows, context: Context) -> Result<Located, Error> {
        let (count, slots, size) = (queries.len(), queries.dimension() + 1, self.task_size(queries, context)?);
        let mut all = Located {
            vertices: vec![-1; count * slots],
            weights: vec![0.0; count * slots],
            inside: vec![false; count],
            distance: vec![f64::NAN; count],
        };
        let faces = all.vertices.chunks_mut(size * slots).zip(all.weights.chunks_mut(size * slots));
        let tasks = faces.zip(all.inside.chunks_mut(size).zip(all.distance.chunks_mut(size)));
        let tasks = tasks.map(|task| (task, Vec::new()));
        self.answer(queries, Goal::Face, size, tasks, context, |(task, face), query, found| {
            let ((vertices, weights), (inside, distance)) = task;
            (inside[query], distance[query]) = (found.inside, found.distance);
            face.clear();
            face.extend(
                found.vertices.iter().map(|&point| self.points().first_row(point)).zip(found.weights.iter().copied()),
            );
            face.sort_unstable_by_key(|&(row, _)| row);
            for (slot, &(row, weight)) in (query * slots..).zip(&*face) {
                (vertices[slot], weights[slot]) = (row as i64, weight);
            }
        })?;
        Ok(all)
    }

    /// The matrix W for which W · values interpolates, projecting outside the hull. Repeated points share their
    /// weight equally. A query that is not finite has one entry, a NaN.
    pub fn weight_matrix(&self, queries: Rows, context: Context) -> Result<WeightMatrix, Error> {
        let size = self.task_size(queries, context)?;
        let starts = (0..queries.len()).step_by(size);
        let tasks = starts.map(|start| (vec![0..1; size.min(queries.len() - start)], vec![(0, f64::NAN)]));
        let parts = self.answer(queries, Goal::Face, size, tasks, context, |(spans, entries), query, found| {
            let start = entries.len();
            for (&point, weight) in found.vertices.iter().zip(&found.weights) {
                let rows = self.points().rows(point);
                entries.extend(rows.iter().map(|&row| (row as i32, weight / rows.len() as f64)));
            }
            entries[start..].sort_unstable_by_key(|&(row, _)| row);
            spans[query] = start..entries.len();
        })?;
        let mut matrix = WeightMatrix { starts: vec![0], ..WeightMatrix::default() };
        for (spans, entries) in parts {
            context.check()?;
            for span in spans {
                matrix.columns.extend(entries[span.clone()].iter().map(|entry| entry.0));
                matrix.weights.extend(entries[span].iter().map(|entry| entry.1));
                matrix.starts.push(matrix.columns.len() as i64);
            }
        }
        Ok(matrix)
    }

    /// Interpolates `values`, which has `fill.len()` numbers for each row of the table, into as many `answers` for
    /// each query. Of a repeated point only the first row is read: see [`Self::average_repeats`]. A query that is
    /// not finite gets `fill`.
    pub fn interpolate(
        &self,
        values: &[f64],
        queries: Rows,
        outside: Outside,
        fill: &[f64],
        answers: &mut [f64],
        context: Context,
    ) -> Result<Filled, Error> {
        let (columns, size) = (fill.len(), self.task_size(queries, context)?);
        check_length("values", values, self.points().row_count() * columns)?;
        check_length("answers", answers, queries.len() * columns)?;
        let goal = if outside == Outside::Fill { Goal::Inside } else { Goal::Face };
        let tasks = answers.chunks_mut(size * columns.max(1)).map(|answers| (answers, Filled::default()));
        let parts = self.answer_all(queries, goal, size, tasks, context, |(answers, filled), query, found| {
            let answer = &mut answers[query * columns..][..columns];
            let Some(found) = found.filter(|found| found.inside || outside == Outside::Project) else {
                if found.is_some() {
                    *filled = Filled { count: filled.count + 1, first: Some(filled.first.unwrap_or(query).min(query)) };
                }
                return answer.copy_from_slice(fill);
            };
            for (k, (&point, weight)) in found.vertices.iter().zip(&found.weights).enumerate() {
                let row = &values[self.points().first_row(point) * columns..][..columns];
                answer
                    .iter_mut()
                    .zip(row)
                    .for_each(|(sum, x)| *sum = if k == 0 { weight * x } else { *sum + weight * x });
            }
        })?;
        let first = parts.iter().enumerate().find_map(|(task, (_, filled))| Some(task * size + filled.first?));
        Ok(Filled { count: parts.iter().map(|(_, filled)| filled.count).sum(), first })
    }

    /// Gives all rows of a repeated point their mean. `values` has `columns` numbers for each row of the table.
    pub fn average_repeats(&self, values: &mut [f64], columns: usize, context: Context) -> Result<(), Error> {
        let points = self.points();
        check_length("values", values, points.row_count() * columns)?;
        let mut repeats = Vec::new();
        for rows in (0..points.len() as u32).map(|point| points.rows(point)).filter(|rows| rows.len() > 1) {
            context.check()?;
            for column in 0..columns {
                let places = rows.iter().map(|&row| row as usize * columns + column);
                repeats.clear();
                repeats.extend(places.clone().map(|place| values[place]));
                // Summed in sorted order, so that the order of the rows changes no bit.
                repeats.sort_unstable_by(f64::total_cmp);
                if repeats[0] != repeats[rows.len() - 1] {
                    let mean = repeats.iter().map(|x| x / rows.len() as f64).sum();
                    places.for_each(|place| values[place] = mean);
                }
            }
        }
        Ok(())
    }

    /// How many consecutive queries one task answers.
    fn task_size(&self, queries: Rows, context: Context) -> Result<usize, Error> {
        let (expected, found) = (self.points().frame().dimension(), queries.dimension());
        if expected != found {
            return Err(Error::QueryDimension { expected, found });
        }
        Ok(queries.len().div_ceil(8 * context.threads()).clamp(1, 1 << 14))
    }

    fn answer<T: Send>(
        &self,
        queries: Rows,
        goal: Goal,
        size: usize,
        tasks: impl Iterator<Item = T> + Send,
        context: Context,
        write: impl Fn(&mut T, usize, &Location) + Sync,
    ) -> Result<Vec<T>, Error> {
        self.answer_all(queries, goal, size, tasks, context, |task, query, found| {
            found.inspect(|found| write(task, query, found));
        })
    }

    fn answer_all<T: Send>(
        &self,
        queries: Rows,
        goal: Goal,
        size: usize,
        tasks: impl Iterator<Item = T> + Send,
        context: Context,
        write: impl Fn(&mut T, usize, Option<&Location>) + Sync,
    ) -> Result<Vec<T>, Error> {
        context.expect(queries.len() as u64);
        let scratch = || (Locator::new(self, context), Query::default());
        context.map_with(tasks.enumerate(), scratch, |(locator, query), (number, mut task)| {
            let rows = (number * size..queries.len()).take(size);
            let mut leaf = |row| {
                let finite = self.points().frame().embed(queries.row(row), query);
                if finite { self.tree().splits.leaf_of(&query.coordinates) } else { 0 }
            };
            let mut order: Vec<_> = rows.map(|row| (leaf(row), row)).collect();
            order.sort_unstable();
            for (_, row) in order {
                let place = row - number * size;
                let finite = self.points().frame().embed(queries.row(row), query);
                let found = finite.then(|| locator.find(query, Scope::default(), goal)).transpose()?;
                write(&mut task, place, found);
                context.advance(1)?;
            }
            Ok(task)
        })
    }
}

fn check_length(argument: &'static str, numbers: &[f64], expected: usize) -> Result<(), Error> {
    if numbers.len() == expected { Ok(()) } else { Err(Error::Length { argument, expected, found: numbers.len() }) }
}
