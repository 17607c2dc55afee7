// product.wgsl on a card's matrix units, with the same interface and the same exact results.
//
// Bytes are exact in f16, and so in f32 are the sums of 512 of their products, which then move to
// integers. The host puts first the matrix types, their SIDE, and the SUBGROUP size that gives each
// subgroup, a run of consecutive threads, two neighbouring matrices of the 64 x 64.

// 32 values of each of the 64 rows of a, then of b. The padding spreads rows over the banks.
const PITCH = 40u;
const EXACT_DEPTH = 32u;
var<workgroup> staged: array<f16, 128u * PITCH>;
var<workgroup> results: array<f32, 64u * 64u>;

fn stage(at: u32, quad: u32) {
    let values = vec4<f16>(unpack4xI8(quad));
    staged[at] = values.x;
    staged[at + 1u] = values.y;
    staged[at + 2u] = values.z;
    staged[at + 3u] = values.w;
}

fn stage_rows(first: vec2<u32>, end: vec2<u32>, depth: u32, left: u32, thread: u32) {
    let slot = thread / 2u;
    let k = left + thread % 2u;
    var bytes = vec4<u32>();
    if k < depth && slot < 64u && first.x + slot < end.x {
        bytes = a[(first.x + slot) * depth + k];
    }
    if k < depth && slot >= 64u && first.y + slot - 64u < end.y {
        bytes = operand(first.y + slot - 64u, k, depth);
    }
    workgroupBarrier();
    for (var quad = 0u; quad < 4u; quad++) {
        stage(slot * PITCH + thread % 2u * 16u + 4u * quad, bytes[quad]);
    }
    workgroupBarrier();
}

fn four_results(at: u32) -> vec4<i32> {
    return vec4<i32>(vec4(results[at], results[at + 1u], results[at + 2u], results[at + 3u]));
}

fn product(first: vec2<u32>, end: vec2<u32>, depth: u32, thread: u32) -> array<vec4<i32>, 4> {
    let matrix = thread / SUBGROUP * 2u;
    let row = matrix / (64u / SIDE) * SIDE;
    let column = matrix % (64u / SIDE) * SIDE;
    var sums = array<vec4<i32>, 4>();
    for (var start = 0u; start < depth; start += EXACT_DEPTH) {
        var near = Sums();
        var far = Sums();
        for (var left = start; left < min(depth, start + EXACT_DEPTH); left += 2u) {
            stage_rows(first, end, depth, left, thread);
            for (var k = 0u; k < 32u; k += SIDE) {
                let rows = coopLoadT<Rows>(&staged[row * PITCH + k], PITCH);
                let at = (64u + column) * PITCH + k;
                near = coopMultiplyAdd(rows, coopLoad<Columns>(&staged[at], PITCH), near);
                far = coopMultiplyAdd(rows, coopLoad<Columns>(&staged[at + SIDE * PITCH], PITCH), far);
            }
        }
        coopStoreT(near, &results[row * 64u + column], 64u);
        coopStoreT(far, &results[row * 64u + column + SIDE], 64u);
        workgroupBarrier();
        for (var i = 0u; i < 4u; i++) {
            sums[i] += four_results((thread / 16u * 4u + i) * 64u + thread % 16u * 4u);
        }
    }
    return sums;
}
