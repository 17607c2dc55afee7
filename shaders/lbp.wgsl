// pixels: regions of pages with their halos, 4 to a word; tiles: (tiles); samples: the points of
// the first ring and then of the second; thresholds: (regions); sums: (regions, bins) of 64 bits.
// A workgroup stages one tile of 32 x 64 pixels, and a thread labels 4 x 2 of them, in integers.
// One ring's histogram is gathered in workgroup memory; a joint one is too large for that.

const SIGNS = 0u;
const SIGNS_AND_TOTAL = 1u;
const MAGNITUDES = 2u;
const VARIANCE = 3u;
const JOINT = 4u;
override READING: u32;

// `even` is the bin of even paper, which is not counted.
struct Params { tiles: u32, reach: u32, points: u32, minor_points: u32, bins: u32, even: u32 }

// `size` holds the columns that count, and above them the rows.
struct Tile { corner: u32, stride: u32, size: u32, region: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> pixels: array<u32>;
@group(0) @binding(2) var<storage> tiles: array<Tile>;
// Offsets to the right and down, in 256ths of a pixel.
@group(0) @binding(3) var<storage> samples: array<vec2<i32>>;
@group(0) @binding(4) var<storage> thresholds: array<i32>;
@group(0) @binding(5) var<storage, read_write> sums: array<atomic<u32>>;

// Room for a radius of 24 and for 24 points. An odd pitch spreads the rows over all banks.
const PITCH = 21u;
var<workgroup> staged: array<u32, PITCH * (64u + 2u * 24u + 1u)>;
var<workgroup> gathered: array<atomic<u32>, 2u * 556u>;

// What one ring finds round four pixels.
struct Found { codes: vec4<u32>, total: vec4<u32>, squares: vec4<u32> }

// Four pixels from `x` on, each interpolated towards its right neighbour.
fn between(x: u32, y: u32, weight: i32) -> vec4<i32> {
    let low = staged[y * PITCH + x / 4u];
    let high = staged[y * PITCH + x / 4u + 1u];
    let shift = x % 4u * 8u;
    let left = (low >> shift) | (high << (31u - shift) << 1u);
    let right = (left >> 8u) | (high >> shift << 24u);
    return vec4<i32>(unpack4xU8(left)) * (256 - weight) + vec4<i32>(unpack4xU8(right)) * weight;
}

fn take_in(found: Found, difference: vec4<i32>, point: u32, threshold: i32) -> Found {
    let bit = select(difference >= vec4(0), abs(difference) >= vec4(threshold), READING == MAGNITUDES);
    let term = vec4<u32>(select(abs(difference), difference >> vec4(12u), READING == VARIANCE));
    return Found(found.codes | (vec4<u32>(bit) << vec4(point)), found.total + term, found.squares + term * term);
}

// Both of a thread's rows, which begin at `at` in the stage.
fn read_ring(at: vec2<u32>, first: u32, points: u32, threshold: i32) -> array<Found, 2> {
    let centres = array(between(at.x, at.y, 0) * 256, between(at.x, at.y + 1u, 0) * 256);
    var upper = Found();
    var lower = Found();
    for (var point = 0u; point < points; point++) {
        let place = vec2<u32>(vec2<i32>(at) + (samples[first + point] >> vec2(8u)));
        let weights = samples[first + point] & vec2(255);
        let top = between(place.x, place.y, weights.x);
        let middle = between(place.x, place.y + 1u, weights.x);
        let bottom = between(place.x, place.y + 2u, weights.x);
        upper = take_in(upper, top * (256 - weights.y) + middle * weights.y - centres[0], point, threshold);
        lower = take_in(lower, middle * (256 - weights.y) + bottom * weights.y - centres[1], point, threshold);
    }
    return array(upper, lower);
}

// A uniform code whose top bit is clear is one run of ones, and ranks by where that run ends and
// how long it is. The others are the complements of these, in falling order.
fn labels(codes: vec4<u32>, points: u32) -> vec4<u32> {
    let full = vec4((1u << points) - 1u);
    let last = vec4(points * (points - 1u) + 2u);
    let is_upper = codes > full / 2u;
    let run = select(codes, codes ^ full, is_upper);
    let end = firstLeadingBit(2u * run + 1u);
    let rank = end * (end - 1u) / 2u + countOneBits(run);
    let is_uniform = (((run | (run - 1u)) + 1u) & run) == vec4(0u);
    return select(last, select(rank, last - 1u - rank, is_upper), is_uniform);
}

fn gather(bin: u32, amount: u32) {
    if amount != 0u && atomicAdd(&gathered[2u * bin], amount) + amount < amount {
        atomicAdd(&gathered[2u * bin + 1u], 1u);
    }
}

fn count_row(tile: Tile, at: vec2<u32>, found: Found, minor: Found) {
    var bins = labels(found.codes, params.points);
    if READING == JOINT {
        let minor_labels = params.minor_points * (params.minor_points - 1u) + 3u;
        bins = bins * minor_labels + labels(minor.codes, params.minor_points);
    }
    let variances = params.points * found.squares - found.total * found.total;
    var total = 0u;
    for (var lane = 0u; lane < 4u; lane++) {
        if at.x + lane >= (tile.size & 0xffffu) || at.y >= (tile.size >> 16u) {
            continue;
        }
        total += found.total[lane];
        if READING == VARIANCE {
            gather(bins[lane], variances[lane]);
        } else if READING != JOINT {
            gather(bins[lane], u32(bins[lane] != params.even));
        } else if bins[lane] != params.even {
            atomicAdd(&sums[2u * (tile.region * params.bins + bins[lane])], 1u);
        }
    }
    if READING == SIGNS_AND_TOTAL {
        gather(params.bins - 1u, total);
    }
}

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) count: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    if workgroup_index(id, count) >= params.tiles {
        return;
    }
    let tile = tiles[workgroup_index(id, count)];
    let side = div_ceil(params.reach, 4u);
    let words = 8u + 2u * side + 1u;
    let rows = (tile.size >> 16u) + 2u * params.reach + 1u;
    let origin = tile.corner - params.reach * tile.stride - side;
    for (var index = thread; index < words * rows; index += 256u) {
        staged[index / words * PITCH + index % words] = pixels[origin + index / words * tile.stride + index % words];
    }
    workgroupBarrier();

    let own = vec2(thread % 8u * 4u, thread / 8u * 2u);
    let at = own + vec2(4u * side, params.reach);
    let found = read_ring(at, 0u, params.points, thresholds[tile.region]);
    let minor = read_ring(at, params.points, select(0u, params.minor_points, READING == JOINT), 0);
    count_row(tile, own, found[0], minor[0]);
    count_row(tile, own + vec2(0u, 1u), found[1], minor[1]);
    workgroupBarrier();

    for (var bin = thread; READING != JOINT && bin < params.bins; bin += 256u) {
        let place = 2u * (tile.region * params.bins + bin);
        let low = atomicLoad(&gathered[2u * bin]);
        var high = atomicLoad(&gathered[2u * bin + 1u]);
        if low != 0u {
            high += u32(atomicAdd(&sums[place], low) + low < low);
        }
        if high != 0u {
            atomicAdd(&sums[place + 1u], high);
        }
    }
}
