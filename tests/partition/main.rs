//! Partitions, held to the KL formula in plain dense arithmetic.

mod matrices;
mod methods;
mod split;
mod steps;
