// pixels: bands of pages, four to a word. tiles: those that hold points. points: sorted by tile.
// patches: (points, 16 cells) of eight bytes less 128.
// A workgroup takes a tile of 12 x 12 block corners. It sums the gradients of the 21 x 21 blocks
// that their patches cover into workgroup memory, then describes 16 points at a time, a thread to
// a cell. No plane of gradients is ever stored, and paper without points is never read.

struct Params { tiles: u32 }

struct Tile {
    // Where the page's first pixel lies, or would lie. It wraps round for bands further down.
    origin: u32,
    width: i32,
    height: i32,
    // The rows that were uploaded.
    top: i32,
    bottom: i32,
    // The tile's first corner.
    x: i32,
    y: i32,
    first_point: u32,
    end_point: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> pixels: array<u32>;
@group(0) @binding(2) var<storage> tiles: array<Tile>;
// The patch's index, then four bits each of the corner's y and x within the tile.
@group(0) @binding(3) var<storage> points: array<u32>;
@group(0) @binding(4) var<storage, read_write> patches: array<vec2<u32>>;

override BLOCK: i32;

const SIDE = 21u;

// The directions 0, 2, 4, 6 and 1, 3, 5, 7. The diagonals still lack their factor of √2.
struct Sums { axes: vec4<i32>, diagonals: vec4<i32> }

var<workgroup> axes: array<vec4<i32>, SIDE * SIDE>;
var<workgroup> diagonals: array<vec4<i32>, SIDE * SIDE>;
var<workgroup> cell_totals: array<f32, 256>;

// The five pixels round x, differentiated and smoothed. They lie within two words.
fn filter_row(tile: Tile, x: i32, y: i32) -> vec2<i32> {
    let row = tile.origin + u32(clamp(y, tile.top, tile.bottom - 1) * tile.width);
    let last = tile.width - 1;
    let at = row + vec4<u32>(clamp(x + vec4(-2, -1, 1, 2), vec4(0), vec4(last)));
    let centre = row + u32(x);
    let word = at.x / 4u;
    let low = pixels[word];
    let high = pixels[at.w / 4u];
    let holders = select(vec4(high), vec4(low), at / 4u == vec4(word));
    let sides = vec4<i32>((holders >> (at % 4u * 8u)) & vec4(0xffu));
    let middle = i32(extractBits(select(high, low, centre / 4u == word), centre % 4u * 8u, 8u));
    return vec2(dot(sides, vec4(-1, -2, 2, 1)), dot(sides, vec4(1, 4, 4, 1)) + 6 * middle);
}

fn sum_block(tile: Tile, left: i32, top: i32) -> Sums {
    var sums = Sums();
    if left < 0 || top < 0 {
        return sums;
    }
    for (var x = left; x < min(left + BLOCK, tile.width); x++) {
        var rows = array<vec2<i32>, 4>();
        for (var step = 0; step < BLOCK + 4; step++) {
            let next = filter_row(tile, x, top + step - 2);
            if step >= 4 && top + step - 4 < tile.height {
                let gx = rows[0].x + next.x + 4 * (rows[1].x + rows[3].x) + 6 * rows[2].x;
                let gy = next.y - rows[0].y + 2 * (rows[3].y - rows[1].y);
                let towards = max(vec4(gx, gy, -gx, -gy), vec4(0));
                sums.axes += max(towards - abs(vec4(gy, gx, gy, gx)), vec4(0));
                sums.diagonals += min(towards, towards.yzwx);
            }
            rows = array(rows[1], rows[2], rows[3], next);
        }
    }
    return sums;
}

// [1 3 3 1]² over the 4 x 4 blocks from `first`.
fn sum_cell(first: u32) -> Sums {
    let weights = vec4(1, 3, 3, 1);
    var sums = Sums();
    for (var block = 0u; block < 16u; block++) {
        let weight = weights[block / 4u] * weights[block % 4u];
        let index = first + block / 4u * SIDE + block % 4u;
        sums.axes += weight * axes[index];
        sums.diagonals += weight * diagonals[index];
    }
    return sums;
}

fn to_bytes(shares: vec4<f32>) -> u32 {
    return pack4xU8(min(vec4<u32>(400.0 * sqrt(shares) + 0.5), vec4(255u))) ^ 0x80808080u;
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
    for (var block = thread; block < SIDE * SIDE; block += 256u) {
        let at = (vec2(tile.x, tile.y) + vec2<i32>(vec2(block % SIDE, block / SIDE)) - 5) * BLOCK;
        let sums = sum_block(tile, at.x, at.y);
        axes[block] = sums.axes;
        diagonals[block] = sums.diagonals;
    }

    let cell = thread % 16u;
    for (var first = tile.first_point; first < tile.end_point; first += 16u) {
        workgroupBarrier();
        let place = first + thread / 16u;
        let point = points[min(place, tile.end_point - 1u)];
        let corner = vec2(point, point >> 4u) % 16u + 2u * vec2(cell % 4u, cell / 4u);
        let sums = sum_cell(corner.y * SIDE + corner.x);
        let even = vec4<f32>(sums.axes);
        let odd = vec4<f32>(sums.diagonals) * sqrt(2.0);
        cell_totals[thread] = dot(even + odd, vec4(1.0));
        workgroupBarrier();
        var total = 0.0;
        for (var other = 0u; other < 16u; other++) {
            total += cell_totals[thread - cell + other];
        }
        let scale = 1.0 / max(total, 1.0);
        if place < tile.end_point {
            patches[(point >> 8u) * 16u + cell] = vec2(
                to_bytes(vec4(even.x, odd.x, even.y, odd.y) * scale),
                to_bytes(vec4(even.z, odd.z, even.w, odd.w) * scale),
            );
        }
    }
}
