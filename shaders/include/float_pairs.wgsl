// Sums over the values of pairs of float rows, under kernel_matrix and distances.
//
// a, b: (rows, depth) vectors of 4 floats.
// A workgroup of 256 threads pairs 64 rows of a with 64 rows of b, staging 16 floats of each at a
// time. Thread t keeps 4 x 4 sums in registers: from row t / 16 * 4 and from column t % 16 * 4.
// That is 8 terms for each byte read from storage.

// What a pair of values adds to its sum.
const SQUARED_DIFFERENCE = 0u;
const DIFFERENCE = 1u;
const PRODUCT = 2u;
const MOMENTS = 3u;

// (vector of the stage, row). Two spare slots spread a stage's writes over all banks.
const PITCH = 66u;
var<workgroup> staged_a: array<vec4<f32>, 4u * PITCH>;
var<workgroup> staged_b: array<vec4<f32>, 4u * PITCH>;

fn moments(y: vec4<f32>, mean: vec4<f32>) -> vec4<f32> {
    let z = y - mean * sqrt(abs(y));
    let square = z * z;
    return square * (1.0 + square * (1.0 + square));
}

// The sums over four values, for one row of a and four of b. Column c of `y` holds their values c.
fn terms(term: u32, x: vec4<f32>, y: mat4x4<f32>, means: vec4<f32>) -> vec4<f32> {
    if term == PRODUCT {
        return y * x;
    }
    let d = mat4x4(x.x - y[0], x.y - y[1], x.z - y[2], x.w - y[3]);
    if term == SQUARED_DIFFERENCE {
        return d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + d[3] * d[3];
    }
    if term == DIFFERENCE {
        return abs(d[0]) + abs(d[1]) + abs(d[2]) + abs(d[3]);
    }
    return moments(d[0], means) + moments(d[1], means) + moments(d[2], means) + moments(d[3], means);
}

fn staged_terms(term: u32, vector: u32, thread: u32, means: mat4x4<f32>) -> mat4x4<f32> {
    let i = vector * PITCH + thread / 16u * 4u;
    let j = vector * PITCH + thread % 16u;
    let y = transpose(mat4x4(staged_b[j], staged_b[j + 16u], staged_b[j + 32u], staged_b[j + 48u]));
    return mat4x4(
        terms(term, staged_a[i], y, means[0]),
        terms(term, staged_a[i + 1u], y, means[1]),
        terms(term, staged_a[i + 2u], y, means[2]),
        terms(term, staged_a[i + 3u], y, means[3]),
    );
}

// Sums `term` over the vectors span.x..span.y; column i of the result is the thread's row i.
// `first` and `end` give the rows of a and of b. `means` are the mean differences, for MOMENTS.
fn pair_sums(
    term: u32,
    first: vec2<u32>,
    end: vec2<u32>,
    depth: u32,
    span: vec2<u32>,
    means: mat4x4<f32>,
    thread: u32,
) -> mat4x4<f32> {
    // Rows of b are staged so that neighbouring threads read neighbouring slots.
    let slot = thread / 4u;
    let fetched = min(first + vec2(slot, slot % 16u * 4u + slot / 16u), end - 1u) * depth;
    var sums = mat4x4<f32>();
    for (var left = span.x; left < span.y; left += 4u) {
        let k = min(left + thread % 4u, span.y - 1u);
        let inside = left + thread % 4u < span.y;
        workgroupBarrier();
        staged_a[thread % 4u * PITCH + slot] = select(vec4(0.0), a[fetched.x + k], inside);
        staged_b[thread % 4u * PITCH + slot] = select(vec4(0.0), b[fetched.y + k], inside);
        workgroupBarrier();
        // With a single query, most threads only fetch. Written out, the longest rows stay within
        // the 65,535 iterations that some drivers allow.
        if first.x + thread / 16u * 4u < end.x {
            sums += staged_terms(term, 0u, thread, means) + staged_terms(term, 1u, thread, means)
                + staged_terms(term, 2u, thread, means) + staged_terms(term, 3u, thread, means);
        }
    }
    return sums;
}
