#pragma once

#include "finding.h"
#include "samples/sample.h"
#include "shiftcert/estimators/estimate.h"

// Cross-fitted logistic regression. Its features (linear or quadratic in the values or their ranks,
// or hinges and random waves) and its ridge are chosen by held-out log loss.
namespace shiftcert::estimators {

DensityRatio ClassifierRatio(const Sample& p, const Sample& q, const EstimateOptions& options);

// For a Renyi divergence or total variation.
Finding ClassifierDivergence(Divergence divergence, const Sample& p, const Sample& q,
                             const EstimateOptions& options);

// The labels' entropy less the held-out log loss.
Finding ClassifierInformation(const Sample& features, const RowCodes& labels,
                              const EstimateOptions& options);

}  // namespace shiftcert::estimators
