#pragma once

#include "finding.h"
#include "samples/encoding.h"
#include "shiftcert/estimators/estimate.h"

namespace shiftcert::estimators {

// Kraskov, Stoegbauer and Grassberger's first estimator.
Finding KsgInformation(const Points& x, const Points& y, const EstimateOptions& options);

// Derived in docs/proofs/knn-divergence.md.
Finding KnnDivergence(double order, const Sample& p, const Sample& q,
                      const EstimateOptions& options);

}  // namespace shiftcert::estimators
