// a: (queries, depth), b: (rows, depth), each row holding every channel; measure: the channels.
// A workgroup finds the fused distances from 64 queries to 64 of the rows first..end, and offers
// them as scan does its dot products, so that no matrix of them is stored.
//!include float_pairs
//!include candidates

// Vectors start..end of a row. For MOMENTS, the mean of its `length` values follows at `end`.
struct Part { term: u32, start: u32, end: u32, length: u32 }

struct Measure { fusion: u32, part_count: u32, parts: array<Part> }

const FUSE_PRODUCT = 0u;
const FUSE_SUM = 1u;
const FUSE_MEAN = 2u;
const LARGEST = 0x1.fffffep+127f;

@group(0) @binding(1) var<storage> a: array<vec4<f32>>;
@group(0) @binding(2) var<storage> b: array<vec4<f32>>;
@group(0) @binding(6) var<storage> measure: Measure;

fn mean_differences(corner: vec2<u32>, place: u32) -> mat4x4<f32> {
    let next = vec4(0u, 1u, 2u, 3u);
    let i = min(corner.x + next, vec4(params.queries - 1u)) * params.depth + place;
    let j = min(corner.y + next, vec4(params.end - 1u)) * params.depth + place;
    let rows = vec4(b[j.x].x, b[j.y].x, b[j.z].x, b[j.w].x);
    return mat4x4(a[i.x].x - rows, a[i.y].x - rows, a[i.z].x - rows, a[i.w].x - rows);
}

fn distances(part: Part, sums: vec4<f32>) -> vec4<f32> {
    switch part.term {
        case SQUARED_DIFFERENCE: { return sqrt(sums); }
        case PRODUCT: { return max(1.0 - sums, vec4(0.0)); }
        case MOMENTS: { return sums / f32(part.length); }
        default: { return sums; }
    }
}

fn join(so_far: vec4<f32>, index: u32, sums: vec4<f32>) -> vec4<f32> {
    let next = min(distances(measure.parts[index], sums), vec4(LARGEST));
    if index == 0u {
        return next;
    }
    switch measure.fusion {
        case FUSE_PRODUCT: { return min(so_far * next, vec4(LARGEST)); }
        case FUSE_SUM: { return min(so_far + next, vec4(LARGEST)); }
        case FUSE_MEAN: { return so_far + (next - so_far) / f32(index + 1u); }
        default: { return min(so_far, next); }
    }
}

// Larger for a closer row: the bits of a float that is not negative rise with it.
fn closeness(fused: vec4<f32>) -> vec4<i32> {
    return -bitcast<vec4<i32>>(abs(fused));
}

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) count: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let tiles_down = div_ceil(params.queries, 64u);
    let tile = workgroup_index(id, count);
    let first = vec2(64u * (tile % tiles_down), params.first + 64u * (tile / tiles_down));
    let end = vec2(params.queries, params.end);
    if first.y >= end.y {
        return;
    }
    let corner = first + 4u * vec2(thread / 16u, thread % 16u);
    var fused = mat4x4<f32>();
    for (var index = 0u; index < measure.part_count; index++) {
        let part = measure.parts[index];
        var means = mat4x4<f32>();
        if part.term == MOMENTS {
            means = mean_differences(corner, part.end);
        }
        let sums = pair_sums(part.term, first, end, params.depth, vec2(part.start, part.end), means, thread);
        fused = mat4x4(
            join(fused[0], index, sums[0]),
            join(fused[1], index, sums[1]),
            join(fused[2], index, sums[2]),
            join(fused[3], index, sums[3]),
        );
    }
    offer(corner.x, corner.y, closeness(fused[0]));
    offer(corner.x + 1u, corner.y, closeness(fused[1]));
    offer(corner.x + 2u, corner.y, closeness(fused[2]));
    offer(corner.x + 3u, corner.y, closeness(fused[3]));
}
