// lists: (queries), candidates: (queries, capacity) as scan leaves them, best: (queries, k).
// A workgroup cuts one query's candidates to its best k, in no order, and raises its threshold.
// It finds the k-th best by a radix selection: a histogram for each of a candidate's eight bytes.

struct Params { queries: u32, capacity: u32, k: u32 }

struct List { length: u32, threshold: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> lists: array<List>;
@group(0) @binding(2) var<storage, read_write> candidates: array<vec2<u32>>;
@group(0) @binding(3) var<storage, read_write> best: array<vec2<u32>>;

var<workgroup> listed: u32;
var<workgroup> kept: atomic<u32>;
var<workgroup> fine: array<atomic<u32>, 256>;
var<workgroup> coarse: array<atomic<u32>, 16>;
// The byte that the k-th best has, and its rank among the candidates that share it.
var<workgroup> chosen: vec2<u32>;

// How many of the counted candidates have a byte above this one.
fn count_above(byte: u32) -> u32 {
    var above = 0u;
    for (var other = 0u; other < 16u; other++) {
        above += select(0u, atomicLoad(&coarse[other]), other > byte / 16u);
        above += select(0u, atomicLoad(&fine[byte / 16u * 16u + other]), other > byte % 16u);
    }
    return above;
}

fn kth_best(first: u32, length: u32, thread: u32) -> vec2<u32> {
    var known = vec2<u32>();
    var mask = vec2<u32>();
    var rank = params.k;
    for (var place = 0u; place < 8u; place++) {
        let half = place / 4u;
        let shift = 24u - place % 4u * 8u;
        atomicStore(&fine[thread], 0u);
        atomicStore(&coarse[thread % 16u], 0u);
        workgroupBarrier();
        for (var index = thread; index < length; index += 256u) {
            let candidate = candidates[first + index];
            if all((candidate & mask) == known) {
                let byte = extractBits(candidate[half], shift, 8u);
                atomicAdd(&fine[byte], 1u);
                atomicAdd(&coarse[byte / 16u], 1u);
            }
        }
        workgroupBarrier();
        let above = count_above(thread);
        if above < rank && rank <= above + atomicLoad(&fine[thread]) {
            chosen = vec2(thread, rank - above);
        }
        workgroupBarrier();
        known[half] |= chosen.x << shift;
        mask[half] |= 0xffu << shift;
        rank = chosen.y;
    }
    return known;
}

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) count: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let query = workgroup_index(id, count);
    if query >= params.queries {
        return;
    }
    if thread == 0u {
        listed = lists[query].length;
    }
    let length = workgroupUniformLoad(&listed);
    let first = query * params.capacity;
    var last = vec2<u32>();
    if length > params.k {
        last = kth_best(first, length, thread);
        if thread == 0u {
            lists[query] = List(params.k, last.x);
        }
    }
    for (var index = thread; index < length; index += 256u) {
        let candidate = candidates[first + index];
        if candidate.x > last.x || (candidate.x == last.x && candidate.y >= last.y) {
            best[query * params.k + atomicAdd(&kept, 1u)] = candidate;
        }
    }
    storageBarrier();
    for (var index = thread; index < min(length, params.k); index += 256u) {
        candidates[first + index] = best[query * params.k + index];
    }
}
