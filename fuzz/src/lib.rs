//! What the fuzz targets share. Any bytes may be refused, but none may panic, hang or ask for much memory.

use euclase::covariance::{Model, Transform};
use euclase::runtime::Context;
use faer::Mat;

/// Loads `bytes`, and if they are a model, runs every operation on it.
pub fn load_and_use(bytes: Vec<u8>) {
    let context = Context::new(1);
    let Ok(model) = Model::from_bytes(bytes, context) else { return };
    let p = model.size();
    assert!(model.log_determinant().is_finite());
    assert_eq!(model.blocks().iter().map(Vec::len).sum::<usize>(), p);

    for count in [1, 2] {
        let (x, mut out) = (Mat::full(count, p, 1.0), Mat::zeros(count, p));
        for transform in [Transform::Multiply, Transform::Solve] {
            model.transform(transform, x.as_ref(), out.as_mut(), context).unwrap();
        }
        assert!(model.mahalanobis(x.as_ref(), context).unwrap().iter().all(|&distance| distance >= 0.0));
    }
    model.submatrix(&[p - 1, 0], Mat::<f64>::zeros(2, 2).as_mut(), context).unwrap();
    for given in [vec![0], (1..p).collect()] {
        _ = model.condition(&given, Mat::full(1, given.len(), 1.0).as_ref(), Mat::zeros(1, p).as_mut(), context);
    }
}
