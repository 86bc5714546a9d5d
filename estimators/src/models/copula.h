#pragma once

#include "finding.h"
#include "samples/encoding.h"
#include "shiftcert/estimators/estimate.h"

// Models of the joint law of normal scores, compared by their likelihood on held-out rows.
namespace shiftcert::estimators {

struct CopulaShape {
  double degrees = 0;  // Of a Student copula; infinite for normal components.
  int splits = 0;      // How often a mixture's components are split in two.
  double gain = 0;     // In held-out likelihood over the Gaussian copula, in nats per row.
  double gain_noise = 0;
};

CopulaShape BestStudentCopula(const Points& scores, const EstimateOptions& options);
CopulaShape BestMixture(const Points& scores, const EstimateOptions& options);

// The first `x_columns` scores are those of x.
Finding CopulaInformation(const Points& scores, int x_columns, const CopulaShape& shape,
                          const EstimateOptions& options);

}  // namespace shiftcert::estimators
