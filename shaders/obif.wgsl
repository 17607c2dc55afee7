// pixels: regions of pages with their halos, 4 to a word; tiles: (tiles); taps: a Gaussian and its
// two derivatives, with zeros at both ends; labels: (tiles, 64, 32) bytes.
// A workgroup labels one tile of 32 x 64 pixels at one scale. It filters 32 rows at a time along
// the rows into workgroup memory, and from there each thread adds to the six responses of its 4 x 2
// pixels, in registers. No response is ever stored.

// The middle tap is number `middle`, which is a multiple of 4 and more than `reach`.
struct Params { tiles: u32, reach: u32, middle: u32, epsilon: f32 }

// `size` holds the columns that count, and above them the rows.
struct Tile { corner: u32, stride: u32, size: u32, region: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> pixels: array<u32>;
@group(0) @binding(2) var<storage> tiles: array<Tile>;
@group(0) @binding(3) var<storage> taps: array<vec4<f32>>;
@group(0) @binding(4) var<storage, read_write> labels: array<u32>;

// For four pixels, the smoothed value and the first and second derivative along the row.
alias Along = mat3x4<f32>;
var<workgroup> staged: array<Along, 256>;

// The Gaussian and its derivatives at four pixels.
struct Jet { s: vec4<f32>, x: vec4<f32>, y: vec4<f32>, xx: vec4<f32>, xy: vec4<f32>, yy: vec4<f32> }

fn weighted(values: vec4<f32>, tap: u32) -> Along {
    return Along(values * taps[tap].x, values * taps[tap].y, values * taps[tap].z);
}

fn filter_along(word: u32) -> Along {
    let first = word - params.middle / 4u;
    var sums = Along();
    var left = vec4<f32>(unpack4xU8(pixels[first]));
    for (var tap = 0u; tap < 2u * params.middle; tap += 4u) {
        let right = vec4<f32>(unpack4xU8(pixels[first + tap / 4u + 1u]));
        sums += weighted(left, tap);
        sums += weighted(vec4(left.yzw, right.x), tap + 1u);
        sums += weighted(vec4(left.zw, right.xy), tap + 2u);
        sums += weighted(vec4(left.w, right.xyz), tap + 3u);
        left = right;
    }
    return sums;
}

fn take_in(jet: Jet, row: Along, tap: vec4<f32>) -> Jet {
    return Jet(
        jet.s + row[0] * tap.x,
        jet.x + row[1] * tap.x,
        jet.y + row[0] * tap.y,
        jet.xx + row[2] * tap.x,
        jet.xy + row[1] * tap.y,
        jet.yy + row[0] * tap.z,
    );
}

fn pick(condition: vec4<bool>, yes: u32, no: u32) -> vec4<u32> {
    return select(vec4(no), vec4(yes), condition);
}

fn label(jet: Jet) -> vec4<u32> {
    let trace = jet.xx + jet.yy;
    let stretch = jet.xx - jet.yy;
    let shear = 2.0 * jet.xy;
    let spread = sqrt(stretch * stretch + shear * shear);
    let slope = 2.0 * sqrt(jet.x * jet.x + jet.y * jet.y);

    let rightward = jet.x > vec4(0.0);
    let downward = jet.y > vec4(0.0);
    var direction = select(pick(rightward, 8u, 6u), pick(rightward, 2u, 4u), downward);
    direction = select(direction, pick(downward, 3u, 7u), abs(jet.x) * (sqrt(2.0) + 1.0) < abs(jet.y));
    direction = select(direction, pick(rightward, 1u, 5u), abs(jet.y) * (sqrt(2.0) + 1.0) < abs(jet.x));
    let axis = select(pick(shear > vec4(0.0), 1u, 3u), pick(stretch >= vec4(0.0), 0u, 2u), abs(stretch) >= abs(shear));

    // The sign of the trace settles dark against light, for blobs and lines alike.
    let is_dark = trace >= vec4(0.0);
    let line = (spread + abs(trace)) * sqrt(0.5);
    var best = params.epsilon * jet.s;
    var found = select(vec4(0u), direction, slope > best);
    best = max(best, slope);
    found = select(found, pick(is_dark, 9u, 10u), abs(trace) > best);
    best = max(best, abs(trace));
    found = select(found, pick(is_dark, 11u, 15u) + axis, line > best);
    return select(found, 19u + axis, spread > max(best, line));
}

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) count: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let index = workgroup_index(id, count);
    if index >= params.tiles {
        return;
    }
    let tile = tiles[index];
    let own = vec2(thread % 8u, thread / 8u * 2u);
    // Rows are numbered from the top of the halo.
    let rows = (tile.size >> 16u) + 2u * params.reach;
    let end = min(rows, own.y + 2u * params.reach + 2u);
    var upper = Jet();
    var lower = Jet();
    for (var top = 0u; top < rows; top += 32u) {
        let filtered = top + thread / 8u;
        workgroupBarrier();
        if filtered < rows {
            staged[thread] = filter_along(tile.corner + (filtered - params.reach) * tile.stride + own.x);
        }
        workgroupBarrier();
        for (var row = max(top, own.y); row < min(top + 32u, end); row++) {
            let along = staged[(row - top) * 8u + own.x];
            let tap = params.middle + row - own.y - params.reach;
            upper = take_in(upper, along, taps[tap]);
            lower = take_in(lower, along, taps[tap - 1u]);
        }
    }
    // Pixels beyond the page are flat, and so are not counted.
    let inside = 4u * own.x + vec4(0u, 1u, 2u, 3u) < vec4(tile.size & 0xffffu);
    let place = index * 512u + own.y * 8u + own.x;
    labels[place] = pack4xU8(select(vec4(0u), label(upper), inside)) * u32(own.y < (tile.size >> 16u));
    labels[place + 8u] = pack4xU8(select(vec4(0u), label(lower), inside)) * u32(own.y + 1u < (tile.size >> 16u));
}
