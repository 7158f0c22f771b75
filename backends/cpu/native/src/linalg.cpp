// Batches of small square systems, real or complex. cpu/lapack.py defines the results.

#include "binding.h"

namespace {

using Input = Dense<const char>;
using Output = Dense<char>;

// The compiler's own complex type calls into a library that not every toolchain links.
template <typename Real>
struct Complex {
  Real real, imag;

  Complex(Real real = 0, Real imag = 0) : real(real), imag(imag) {}
  Complex operator*(Complex y) const {
    return {real * y.real - imag * y.imag, real * y.imag + imag * y.real};
  }
  void operator-=(Complex y) { real -= y.real, imag -= y.imag; }
  void operator/=(Complex y) {
    const Real size = weight(y);  // Dividing by it first keeps the squares in range.
    const Complex turn{y.real / size, -y.imag / size}, turned = *this * turn;
    const Real length = (y * turn).real;
    real = turned.real / length, imag = turned.imag / length;
  }

  friend double real_part(Complex x) { return x.real; }
  friend Complex conjugate(Complex x) { return {x.real, -x.imag}; }
  friend double weight(Complex x) { return __builtin_fabs(x.real) + __builtin_fabs(x.imag); }
};

double real_part(double x) { return x; }
float conjugate(float x) { return x; }
double conjugate(double x) { return x; }
// The measure by which LAPACK chooses a pivot.
double weight(double x) { return __builtin_fabs(x); }

template <typename T>
void exchange(T* a, T* b, Index count, Index step) {
  for (Index at = 0; at < count * step; at += step) {
    const T kept = a[at];
    a[at] = b[at];
    b[at] = kept;
  }
}

template <typename T>
ALWAYS_INLINE void subtract_multiple(T* __restrict from, T factor, const T* of, Index count) {
  for (Index at = 0; at < count; ++at) from[at] -= factor * of[at];
}

template <typename T>
struct Triangle {
  const T* data;
  Index order, row_step, column_step;
  bool upper, unit;

  T operator()(Index row, Index column) const {
    return data[row * row_step + column * column_step];
  }

  // Overwrites the rows of x with the solution.
  ALWAYS_INLINE void substitute(T* x, Index width) const {
    for (Index done = 0; done < order; ++done) {
      const Index known = upper ? order - 1 - done : done;
      T* solved = x + known * width;
      if (!unit) {
        const T pivot = (*this)(known, known);
        for (Index at = 0; at < width; ++at) solved[at] /= pivot;
      }
      for (Index row = upper ? 0 : known + 1; row < (upper ? known : order); ++row)
        subtract_multiple(x + row * width, (*this)(row, known), solved, width);
    }
  }

  void solve(T* x, Index width) const {
    if (width == 1) substitute(x, 1);  // Compiled without the loops along a row.
    else substitute(x, width);
  }
};

// Calls body(input matrix, output matrix) for each pair, typed by NumPy's code for their dtype.
template <typename Body>
bool for_each_matrix(Index code, Input input, Output output, const Body& body) {
  const Index given = input.size(-2) * input.size(-1), made = output.size(-2) * output.size(-1);
  const auto run = [&](auto element) {
    using T = decltype(element);
    parallel_for(output.count() / made, made * input.size(-1), [&](Index begin, Index end) {
      for (Index at = begin; at < end; ++at)
        body(reinterpret_cast<const T*>(input.data) + at * given,
             reinterpret_cast<T*>(output.data) + at * made);
    });
    return true;
  };
  if (code == 'f') return run(float{});
  if (code == 'd') return run(double{});
  if (code == 'F') return run(Complex<float>{});
  return code == 'D' && run(Complex<double>{});
}

bool solve_triangular(Index code, Input a, bool upper, bool unit, Output x) {
  const Index n = x.size(-2), width = x.size(-1);
  return for_each_matrix(code, a, x, [&](const auto* matrix, auto* rows) {
    Triangle<__typeof__(*rows)>{matrix, n, n, 1, upper, unit}.solve(rows, width);
  });
}

// Builds the columns of the factor as rows, where they are contiguous, and then moves them.
template <typename T>
void factor_definite(const T* x, T* out, Index n) {
  for (Index column = 0; column < n; ++column) {
    T* own = out + column * n;
    for (Index row = column; row < n; ++row) own[row] = x[row * n + column];
    for (Index earlier = 0; earlier < column; ++earlier) {
      const T* other = out + earlier * n + column;
      subtract_multiple(own + column, conjugate(*other), other, n - column);
    }
    const double pivot = real_part(own[column]);
    own[column] = pivot > 0 ? __builtin_sqrt(pivot) : pivot;
    const T scale = pivot > 0 ? 1 / __builtin_sqrt(pivot) : 0;
    for (Index row = column + 1; row < n; ++row) own[row] = own[row] * scale;
  }
  for (Index row = 0; row < n; ++row)
    for (Index column = 0; column < row; ++column) {
      out[row * n + column] = out[column * n + row];
      out[column * n + row] = 0;
    }
}

bool cholesky(Index code, Input x, Output out) {
  return for_each_matrix(code, x, out, [&](const auto* matrix, auto* factor) {
    factor_definite(matrix, factor, x.size(-1));
  });
}

template <typename T>
void eliminate(const T* x, T* columns, Index n) {
  for (Index row = 0; row < n; ++row)
    for (Index column = 0; column < n; ++column) columns[column * n + row] = x[row * n + column];
  for (Index step = 0; step < n; ++step) {
    T* own = columns + step * n;
    Index best = step;
    double largest = weight(own[step]);
    for (Index row = step + 1; row < n; ++row) {
      const double size = weight(own[row]);
      if (size > largest) best = row, largest = size;
    }
    columns[n * n + step] = best;
    exchange(columns + step, columns + best, n, n);
    const T pivot = largest == 0 ? T{1} : own[step];
    for (Index row = step + 1; row < n; ++row) own[row] /= pivot;
    for (T* later = own + n; later < columns + n * n; later += n)
      subtract_multiple(later + step + 1, later[step], own + step + 1, n - step - 1);
  }
}

bool lu(Index code, Input x, Output out) {
  return for_each_matrix(code, x, out, [&](const auto* matrix, auto* columns) {
    eliminate(matrix, columns, x.size(-1));
  });
}

template <typename T>
void solve_factored(const T* columns, bool transposed, T* x, Index n, Index width) {
  const auto swap = [&](Index step) {
    const Index other = static_cast<Index>(real_part(columns[n * n + step]));
    exchange(x + step * width, x + other * width, width, 1);
  };
  const Index row_step = transposed ? n : 1, column_step = transposed ? 1 : n;
  for (Index step = 0; step < n && !transposed; ++step) swap(step);
  Triangle<T>{columns, n, row_step, column_step, false, !transposed}.solve(x, width);
  Triangle<T>{columns, n, row_step, column_step, true, transposed}.solve(x, width);
  for (Index step = n - 1; step >= 0 && transposed; --step) swap(step);
}

bool lu_solve(Index code, Input factors, bool transposed, Output x) {
  return for_each_matrix(code, factors, x, [&](const auto* columns, auto* rows) {
    solve_factored(columns, transposed, rows, x.size(-2), x.size(-1));
  });
}

}  // namespace

EXPORT_KERNELS(KERNEL(solve_triangular), KERNEL(cholesky), KERNEL(lu), KERNEL(lu_solve))
