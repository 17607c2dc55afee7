// vectors: (points, pitch) and centroids: (words, pitch) of four signed bytes,
// nearest and bands: (points), pools: (band, word, dimension + 1), the count coming last.
// A workgroup pools 16 points, with 16 threads to each. One band's sums already outgrow workgroup
// memory, so they are added to in storage, neighbouring threads at neighbouring addresses.

// A `dimension` of 0 asks for counts alone.
struct Params { points: u32, words: u32, dimension: u32, pitch: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> vectors: array<u32>;
@group(0) @binding(2) var<storage> centroids: array<u32>;
@group(0) @binding(3) var<storage> nearest: array<u32>;
@group(0) @binding(4) var<storage> bands: array<u32>;
@group(0) @binding(5) var<storage, read_write> pools: array<atomic<i32>>;

var<workgroup> squares: array<atomic<u32>, 16>;

fn residual(point: u32, word: u32, index: u32) -> i32 {
    let x = bitcast<i32>(vectors[point * params.pitch + index / 4u]);
    let c = bitcast<i32>(centroids[word * params.pitch + index / 4u]);
    return extractBits(x, index % 4u * 8u, 8u) - extractBits(c, index % 4u * 8u, 8u);
}

// round(16384 / √square). Integers settle the rounding, so that every device agrees.
fn weight(square: u32) -> i32 {
    let below = u32(16384.0 * inverseSqrt(f32(square)));
    let odd = 2u * below + 1u;
    return i32(below + u32(odd * odd * square <= 1u << 30u));
}

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) count: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let slot = thread / 16u;
    let lane = thread % 16u;
    let point = 16u * workgroup_index(id, count) + slot;
    let present = point < params.points;
    var word = 0u;
    if present {
        word = nearest[point];
        var square = 0;
        for (var index = lane; index < params.dimension; index += 16u) {
            let difference = residual(point, word, index);
            square += difference * difference;
        }
        atomicAdd(&squares[slot], u32(square));
    }
    workgroupBarrier();
    if !present {
        return;
    }
    let pool = (bands[point] * params.words + word) * (params.dimension + 1u);
    let scale = weight(max(atomicLoad(&squares[slot]), 1u));
    for (var index = lane; index < params.dimension; index += 16u) {
        atomicAdd(&pools[pool + index], scale * residual(point, word, index));
    }
    if lane == 0u {
        atomicAdd(&pools[pool + params.dimension], 1);
    }
}
