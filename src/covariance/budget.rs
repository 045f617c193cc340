//! Budgets, and how one is shared among independent groups of variables.

/// What one group of variables may spend.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Allowance {
    /// Lose the least within this many bytes.
    Bytes(u64),
    /// Take the fewest bytes within this loss, in nats.
    Kl(f64),
}

/// One way to store a group.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Price {
    /// Its size.
    pub bytes: u64,
    /// Its loss, in nats.
    pub kl: f64,
}
