#pragma once

// The divergence between two coins, its inverses and its conjugate, for checked arguments.
namespace shiftcert::bounds {

// a ln(a / b) + b - a, which is never negative. The caller supplies b - a without cancellation.
double Deviance(double a, double b, double b_minus_a);

double Kl(double p, double q);
double KlUpper(double p, double budget);
double KlLower(double p, double budget);

// At least ln E exp(t (X - E X)), for every X in [0, 1] and t > 0.
double UnitCumulant(double t);

}  // namespace shiftcert::bounds
