// Vectorised functions under their C names. All keep NaN, the infinities and the sign of zero.
//
// The polynomials are weighted minimax fits. The errors stated are the largest over a sweep of
// float32 against float64, in units in the last place, with or without fused multiply-adds.
#pragma once

#include "maths_basic.h"
#include "maths_exponential.h"
#include "maths_logarithmic.h"
#include "maths_trigonometric.h"
