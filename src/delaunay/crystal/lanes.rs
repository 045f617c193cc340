//! A short array of numbers that is computed on as one.
//!
//! Inside [`crate::linalg::simd::vectorized`] each operation compiles to a few vector instructions. None is fused or
//! reordered, so every instruction set gives the same bits.

use std::ops::{Add, AddAssign, Div, Mul, Sub, SubAssign};

/// `N` numbers, aligned to a cache line. `N` is a power of two, at most 32.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct Lanes<const N: usize>(pub [f64; N]);

impl<const N: usize> Lanes<N> {
    pub const ZERO: Self = Self([0.0; N]);

    #[inline(always)]
    pub fn splat(value: f64) -> Self {
        Self([value; N])
    }

    #[inline(always)]
    pub fn zip(mut self, other: Self, operation: impl Fn(f64, f64) -> f64) -> Self {
        for lane in 0..N {
            self.0[lane] = operation(self.0[lane], other.0[lane]);
        }
        self
    }

    #[inline(always)]
    pub fn map(self, operation: impl Fn(f64) -> f64) -> Self {
        self.zip(self, |value, _| operation(value))
    }

    /// The greater of each pair, and `other` where `self` is NaN.
    #[inline(always)]
    pub fn max(self, other: impl Into<Self>) -> Self {
        self.zip(other.into(), greater)
    }

    /// A bit for each lane, set where `self` is the greater.
    #[inline(always)]
    pub fn exceeds(self, other: Self) -> u32 {
        let mut bits = 0;
        for lane in 0..N {
            bits |= u32::from(self.0[lane] > other.0[lane]) << lane;
        }
        bits
    }

    #[inline(always)]
    pub fn sum(self) -> f64 {
        self.reduce(|a, b| a + b)
    }

    #[inline(always)]
    pub fn greatest(self) -> f64 {
        self.reduce(greater)
    }

    #[inline(always)]
    fn reduce(mut self, operation: impl Fn(f64, f64) -> f64) -> f64 {
        macro_rules! halve {
            ($($half:literal),*) => {$(
                if N > $half {
                    for lane in 0..$half {
                        self.0[lane] = operation(self.0[lane], self.0[lane + $half]);
                    }
                }
            )*};
        }
        halve!(16, 8, 4, 2, 1);
        self.0[0]
    }
}

#[inline(always)]
fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

impl<const N: usize> From<f64> for Lanes<N> {
    #[inline(always)]
    fn from(value: f64) -> Self {
        Self::splat(value)
    }
}

macro_rules! operator {
    ($name:ident $method:ident $symbol:tt $(, $assign:ident $assign_method:ident)?) => {
        impl<const N: usize, T: Into<Self>> $name<T> for Lanes<N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: T) -> Self {
                self.zip(other.into(), |a, b| a $symbol b)
            }
        }

        $(impl<const N: usize> $assign for Lanes<N> {
            #[inline(always)]
            fn $assign_method(&mut self, other: Self) {
                *self = *self $symbol other;
            }
        })?
    };
}

operator!(Add add +, AddAssign add_assign);
operator!(Sub sub -, SubAssign sub_assign);
operator!(Mul mul *);
operator!(Div div /);
