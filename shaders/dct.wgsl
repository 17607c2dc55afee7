// pixels: bands of pages, four to a word. segments: runs of points that share a row.
// offsets: each point's x less that of its segment's first. cosines: (frequency, 16 places).
// order: four coefficients a pair of words, as bytes of v and of u. spectra: (points, pitch) bytes less 128.
// A workgroup takes a segment. A thread to a column, it transforms downwards into workgroup memory,
// once for all the blocks that overlap there. Then each thread transforms across for four kept
// coefficients of one block. Even cosines are symmetric and odd ones antisymmetric, so both passes
// fold the block in half.

struct Params { segments: u32, coefficients: u32, pitch_words: u32 }

struct Segment {
    // Where the page's first pixel lies, or would lie. It wraps round for bands further down.
    origin: u32,
    width: i32,
    height: i32,
    // The first point.
    x: i32,
    y: i32,
    first_point: u32,
    end_point: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> pixels: array<u32>;
@group(0) @binding(2) var<storage> segments: array<Segment>;
@group(0) @binding(3) var<storage> offsets: array<u32>;
@group(0) @binding(4) var<storage> cosines: array<f32>;
@group(0) @binding(5) var<storage> order: array<vec2<u32>>;
@group(0) @binding(6) var<storage, read_write> spectra: array<u32>;

// The side of a block, and how many frequencies are needed downwards and in either direction.
override SIZE: u32;
override HEIGHT: u32;
override FREQUENCIES: u32;

// The columns under a segment's blocks, and the threads of a workgroup.
const SPAN = 96u;
// Odd strides put the frequencies of one place in different banks.
const COLUMNS_STRIDE = SPAN + 1u;
const BASIS_STRIDE = 17u;

var<workgroup> columns: array<f32, 32u * COLUMNS_STRIDE>;
var<workgroup> basis: array<f32, 32u * BASIS_STRIDE>;

fn pixel(segment: Segment, column: u32, row: u32) -> f32 {
    let place = vec2(segment.x, segment.y) + vec2<i32>(vec2(column, row)) - i32(SIZE / 2u);
    let inside = clamp(place, vec2(0), vec2(segment.width, segment.height) - 1);
    let at = segment.origin + u32(inside.y * segment.width + inside.x);
    return f32(extractBits(pixels[at / 4u], at % 4u * 8u, 8u));
}

fn transform_down(segment: Segment, column: u32) {
    var folded = array<vec2<f32>, 16>();
    for (var row = 0u; row < SIZE / 2u; row++) {
        let upper = pixel(segment, column, row);
        let lower = pixel(segment, column, SIZE - 1u - row);
        folded[row] = vec2(upper + lower, upper - lower);
    }
    for (var v = 0u; v < HEIGHT; v += 2u) {
        var sums = vec2(0.0);
        for (var row = 0u; row < SIZE / 2u; row++) {
            let at = v * BASIS_STRIDE + row;
            sums += folded[row] * vec2(basis[at], basis[at + BASIS_STRIDE]);
        }
        columns[v * COLUMNS_STRIDE + column] = sums.x;
        columns[(v + 1u) * COLUMNS_STRIDE + column] = sums.y;
    }
}

fn gather_columns(at: vec4<u32>) -> vec4<f32> {
    return vec4(columns[at.x], columns[at.y], columns[at.z], columns[at.w]);
}

fn transform_across(offset: u32, v: vec4<u32>, u: vec4<u32>) -> vec4<f32> {
    let first = v * COLUMNS_STRIDE + offset;
    let signs = 1.0 - 2.0 * vec4<f32>(u % 2u);
    var sums = vec4(0.0);
    for (var place = 0u; place < SIZE / 2u; place++) {
        let mirrored = gather_columns(first + (SIZE - 1u - place));
        let folded = gather_columns(first + place) + signs * mirrored;
        let at = u * BASIS_STRIDE + place;
        sums += folded * vec4(basis[at.x], basis[at.y], basis[at.z], basis[at.w]);
    }
    return sums;
}

@compute @workgroup_size(SPAN)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) count: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let index = workgroup_index(id, count);
    if index >= params.segments {
        return;
    }
    let segment = segments[index];
    for (var at = thread; at < FREQUENCIES * 16u; at += SPAN) {
        basis[at / 16u * BASIS_STRIDE + at % 16u] = cosines[at];
    }
    workgroupBarrier();
    if thread < offsets[segment.end_point - 1u] + SIZE {
        transform_down(segment, thread);
    }
    workgroupBarrier();

    let words = div_ceil(params.coefficients, 4u);
    for (var item = thread; item < (segment.end_point - segment.first_point) * words; item += SPAN) {
        let point = segment.first_point + item / words;
        let word = item % words;
        let sums = transform_across(offsets[point], unpack4xU8(order[word].x), unpack4xU8(order[word].y));
        let numbers = 4u * word + vec4(0u, 1u, 2u, 3u);
        // The halves make truncation round.
        let shifted = sums + select(vec4(128.5), vec4(0.5), numbers == vec4(0u));
        let bytes = min(vec4<u32>(shifted), vec4(255u)) ^ vec4(0x80u);
        spectra[point * params.pitch_words + word] =
            pack4xU8(select(vec4(0u), bytes, numbers < vec4(params.coefficients)));
    }
}
