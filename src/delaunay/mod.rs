//! Delaunay simplices on demand.
