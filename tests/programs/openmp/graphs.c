/* Three task graphs whose tasks and edges are known. Each checks its result.
 *
 *     graphs cholesky|sparselu|strassen TILES_OR_LEVELS TILE_SIZE
 *
 * With -DTASKWAIT the tasks have no depend clauses, and each phase ends in a wait. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef TASKWAIT
#define DEPEND(...)
#define END_OF_PHASE _Pragma("omp taskwait")
#else
#define DEPEND(...) depend(__VA_ARGS__)
#define END_OF_PHASE
#endif

enum { MAX_TILES = 64 };
static int n, size;
static double *tile[MAX_TILES][MAX_TILES];
#define AT(t, i, j) (t)[(i) * size + (j)]
#define EACH(i, from, to) for (int i = (from); i < (to); i++)

static double *zeros(size_t count) { return calloc(count, sizeof(double)); }

/* c += sign a b, or with b transposed. */
static void product(double *c, double sign, const double *a, const double *b, int transposed) {
    EACH(i, 0, size) EACH(j, 0, size) EACH(k, 0, size)
        AT(c, i, j) += sign * AT(a, i, k) * (transposed ? AT(b, j, k) : AT(b, k, j));
}

static void potrf(double *a) {
    EACH(k, 0, size) {
        AT(a, k, k) = sqrt(AT(a, k, k));
        EACH(i, k + 1, size) AT(a, i, k) /= AT(a, k, k), AT(a, k, i) = 0;
        EACH(i, k + 1, size) EACH(j, k + 1, i + 1) AT(a, i, j) -= AT(a, i, k) * AT(a, j, k);
    }
}

/* a = a / u, where u is the upper triangle of `diagonal` or its transposed lower one. */
static void divide(double *a, const double *diagonal, int transposed) {
    EACH(i, 0, size) EACH(k, 0, size) {
        AT(a, i, k) /= AT(diagonal, k, k);
        EACH(j, k + 1, size)
            AT(a, i, j) -= AT(a, i, k) * (transposed ? AT(diagonal, j, k) : AT(diagonal, k, j));
    }
}

static void cholesky(void) {
    EACH(k, 0, n) {
#pragma omp task DEPEND(inout : tile[k][k])
        potrf(tile[k][k]);
        END_OF_PHASE
        if (k == n - 1) break;
        EACH(i, k + 1, n) {
#pragma omp task DEPEND(in : tile[k][k]) DEPEND(inout : tile[i][k])
            divide(tile[i][k], tile[k][k], 1);
        }
        END_OF_PHASE
        EACH(i, k + 1, n) {
#pragma omp task DEPEND(in : tile[i][k]) DEPEND(inout : tile[i][i])
            product(tile[i][i], -1, tile[i][k], tile[i][k], 1);
            EACH(j, k + 1, i) {
#pragma omp task DEPEND(in : tile[i][k], tile[j][k]) DEPEND(inout : tile[i][j])
                product(tile[i][j], -1, tile[i][k], tile[j][k], 1);
            }
        }
        END_OF_PHASE
    }
}

static void lu0(double *a) {
    EACH(k, 0, size) EACH(i, k + 1, size) {
        AT(a, i, k) /= AT(a, k, k);
        EACH(j, k + 1, size) AT(a, i, j) -= AT(a, i, k) * AT(a, k, j);
    }
}

static void forward(double *a, const double *diagonal) {
    EACH(k, 0, size) EACH(i, k + 1, size) EACH(j, 0, size)
        AT(a, i, j) -= AT(diagonal, i, k) * AT(a, k, j);
}

static void sparselu(void) {
    EACH(k, 0, n) {
#ifndef TASKWAIT
#pragma omp task depend(inout : tile[k][k])
#endif
        lu0(tile[k][k]);
        EACH(j, k + 1, n) if (tile[k][j]) {
#pragma omp task DEPEND(in : tile[k][k]) DEPEND(inout : tile[k][j])
            forward(tile[k][j], tile[k][k]);
        }
        EACH(i, k + 1, n) if (tile[i][k]) {
#pragma omp task DEPEND(in : tile[k][k]) DEPEND(inout : tile[i][k])
            divide(tile[i][k], tile[k][k], 0);
        }
        END_OF_PHASE
        EACH(i, k + 1, n) EACH(j, k + 1, n) if (tile[i][k] && tile[k][j]) {
            if (!tile[i][j]) tile[i][j] = zeros(size * size);
#pragma omp task DEPEND(in : tile[i][k], tile[k][j]) DEPEND(inout : tile[i][j])
            product(tile[i][j], -1, tile[i][k], tile[k][j], 0);
        }
        END_OF_PHASE
    }
}

/* out = own out + x + sign y + z, where y and z may be missing. */
static void sum(int length, double *out, double own, double *x, double sign, double *y, double *z) {
    EACH(i, 0, length) out[i] = own * out[i] + x[i] + (y ? sign * y[i] : 0) + (z ? z[i] : 0);
}

/* c = a b, where c holds zeros. A matrix is its four quadrants, one after the other. */
static void strassen(double *c11, double *a11, double *b11, int levels) {
    if (levels == 0) {
        product(c11, 1, a11, b11, 0);
        return;
    }
    int l = size * size << 2 * --levels;
    double *a12 = a11 + l, *a21 = a12 + l, *a22 = a21 + l, *b12 = b11 + l, *b21 = b12 + l;
    double *b22 = b21 + l, *c12 = c11 + l, *c21 = c12 + l, *c22 = c21 + l;
    double *s1 = zeros(11 * l), *s2 = s1 + l, *s3 = s2 + l, *s4 = s3 + l, *t1 = s4 + l;
    double *t2 = t1 + l, *t3 = t2 + l, *t4 = t3 + l, *p1 = t4 + l, *p5 = p1 + l, *p6 = p5 + l;
#pragma omp task DEPEND(out : s1[0])
    sum(l, s1, 0, a21, 1, a22, 0);
    END_OF_PHASE
#pragma omp task DEPEND(out : s2[0]) DEPEND(in : s1[0])
    sum(l, s2, 0, s1, -1, a11, 0);
    END_OF_PHASE
#pragma omp task DEPEND(out : s4[0]) DEPEND(in : s2[0])
    sum(l, s4, 0, a12, -1, s2, 0);
#pragma omp task DEPEND(out : t1[0])
    sum(l, t1, 0, b12, -1, b11, 0);
    END_OF_PHASE
#pragma omp task DEPEND(out : t2[0]) DEPEND(in : t1[0])
    sum(l, t2, 0, b22, -1, t1, 0);
    END_OF_PHASE
#pragma omp task DEPEND(out : t4[0]) DEPEND(in : t2[0])
    sum(l, t4, 0, t2, -1, b21, 0);
#pragma omp task DEPEND(out : s3[0])
    sum(l, s3, 0, a11, -1, a21, 0);
#pragma omp task DEPEND(out : t3[0])
    sum(l, t3, 0, b22, -1, b12, 0);
    END_OF_PHASE
#pragma omp task DEPEND(out : p1[0])
    strassen(p1, a11, b11, levels);
#pragma omp task DEPEND(out : c11[0])
    strassen(c11, a12, b21, levels);
#pragma omp task DEPEND(out : c12[0]) DEPEND(in : s4[0])
    strassen(c12, s4, b22, levels);
#pragma omp task DEPEND(out : c21[0]) DEPEND(in : t4[0])
    strassen(c21, a22, t4, levels);
#pragma omp task DEPEND(out : p5[0]) DEPEND(in : s1[0], t1[0])
    strassen(p5, s1, t1, levels);
#pragma omp task DEPEND(out : p6[0]) DEPEND(in : s2[0], t2[0])
    strassen(p6, s2, t2, levels);
#pragma omp task DEPEND(out : c22[0]) DEPEND(in : s3[0], t3[0])
    strassen(c22, s3, t3, levels);
    END_OF_PHASE
#pragma omp task DEPEND(inout : c11[0]) DEPEND(in : p1[0])
    sum(l, c11, 1, p1, 0, 0, 0);
#pragma omp task DEPEND(inout : c12[0]) DEPEND(in : p1[0], p5[0], p6[0])
    sum(l, c12, 1, p1, 1, p5, p6);
#pragma omp task DEPEND(inout : c21[0]) DEPEND(in : p1[0], p6[0], c22[0])
    sum(l, c21, -1, p1, 1, p6, c22);
    END_OF_PHASE
#pragma omp task DEPEND(inout : c22[0]) DEPEND(in : p1[0], p5[0], p6[0])
    sum(l, c22, 1, p1, 1, p5, p6);
#pragma omp taskwait
    free(s1);
}

static int is_sparse;

/* Symmetric, and diagonally dominant. */
static double entry(int row, int column) {
    int i = row / size, j = column / size;
    int is_there = abs(i - j) <= 1 || (i % 2 == 0 && j % 2 == 0 && (i < j ? i : j) % 3 == 0);
    if (is_sparse && !is_there) return 0;
    return 1.0 / (1 + abs(row - column)) + (row == column) * n * size;
}

static double factor(int row, int column) {
    double *holder = tile[row / size][column / size];
    return holder ? AT(holder, row % size, column % size) : 0;
}

/* The error in the last row of the product of the factors. */
static double factorise(void) {
    EACH(i, 0, n) EACH(j, 0, n) if (entry(i * size, j * size) != 0) {
        tile[i][j] = zeros(size * size);
        EACH(r, 0, size) EACH(c, 0, size) AT(tile[i][j], r, c) = entry(i * size + r, j * size + c);
    }
#pragma omp parallel
#pragma omp single
    is_sparse ? sparselu() : cholesky();
    double error = 0;
    int last = n * size - 1;
    EACH(j, 0, last + 1) {
        double value = 0;
        EACH(k, 0, j + 1)
            value += is_sparse ? (k == last ? 1 : factor(last, k)) * factor(k, j) : factor(last, k) * factor(j, k);
        error += fabs(value - entry(last, j));
    }
    return error;
}

static double *element(double *matrix, int row, int column) {
    for (int level = n - 1; level >= 0; level--)
        matrix += ((row / size >> level & 1) * 2 + (column / size >> level & 1)) * (size * size << 2 * level);
    return &AT(matrix, row % size, column % size);
}

/* The error on the diagonal of the product. */
static double multiply(void) {
    int side = size << n;
    double *a = zeros(side * side), *b = zeros(side * side), *c = zeros(side * side), error = 0;
    EACH(i, 0, side * side) a[i] = i % 7, b[i] = i % 5;
#pragma omp parallel
#pragma omp single
    strassen(c, a, b, n);
    EACH(i, 0, side) {
        double value = 0;
        EACH(k, 0, side) value += *element(a, i, k) * *element(b, k, i);
        error += fabs(value - *element(c, i, i));
    }
    return error;
}

int main(int count, char **arguments) {
    if (count != 4) return 2;
    n = atoi(arguments[2]), size = atoi(arguments[3]);
    if (n < 1 || n > MAX_TILES || size < 1) return 2;
    is_sparse = strcmp(arguments[1], "sparselu") == 0;
    double error = strcmp(arguments[1], "strassen") == 0 ? multiply() : factorise();
    printf("%s\n", error < 1e-6 ? "correct" : "wrong");
    return !(error < 1e-6);
}
