#include "npars/scan.hpp"

#include <algorithm>
#include <limits>
#include <mutex>
#include <utility>

namespace causeqtl {
namespace {

constexpr double kNone = -std::numeric_limits<double>::infinity();
constexpr float kNever = std::numeric_limits<float>::infinity();

// Enough SNPs to repay loading a tile into cache, and few enough that Ctrl-C is answered at once.
std::size_t snps_per_block(std::size_t samples) {
  return std::clamp<std::size_t>((std::size_t{1} << 21) / samples, 64, 4096);
}

}  // namespace

// One tile of genes with a run of SNPs: what a thread works on at a time.
struct Scanner::Batch {
  const VectorPath& path;
  const int* genes;  // of the lanes; -1 for padding
  ScreenTask task;
  std::size_t first_snp;
  std::vector<float> floors;
  std::vector<std::pair<std::size_t, std::size_t>> windows;  // of the lanes, if there are any

  // Shuts out the genes whose window lacks this SNP. Returns the next SNP at which that changes.
  std::size_t open_lanes(std::size_t snp, std::vector<float>& open) const {
    std::size_t change = std::numeric_limits<std::size_t>::max();
    open = floors;
    for (std::size_t lane = 0; lane < windows.size(); ++lane) {
      const auto [begin, end] = windows[lane];
      if (snp < begin || snp >= end) open[lane] = kNever;
      if (snp < end) change = std::min(change, snp < begin ? begin : end);
    }
    return change;
  }

  // Screens against floor_of(gene). Returns how many triplets are surely connected.
  template <class Floor>
  std::size_t screen(const Floor& floor_of, std::vector<Bounds>& hits) {
    constexpr std::size_t kRun = 32;
    const std::size_t width = kVectorsPerTile * path.lanes, count = task.snp_count;
    for (std::size_t lane = 0; lane < width; ++lane) {
      floors.push_back(genes[lane] < 0 ? kNever : floor_of(genes[lane]));
    }
    ScreenHit found[kRun * kVectorsPerTile * 16];
    ScreenTask run = task;
    std::vector<float> open;
    run.hits = found;
    std::size_t connected = 0;
    for (std::size_t first = 0; first < count; first += run.snp_count) {
      run.snps = task.snps + first;
      run.snp_count = std::min(kRun, count - first);
      run.floors = floors.data();
      if (!windows.empty()) {
        const std::size_t alike = open_lanes(first_snp + first, open) - first_snp - first;
        const bool any = *std::min_element(open.begin(), open.end()) < kNever;
        run.snp_count = std::min(alike, any ? run.snp_count : count - first);
        if (!any) continue;
        run.floors = open.data();
      }
      const ScreenOutcome outcome = path.screen(run);
      for (std::size_t lane = 0; lane < open.size(); ++lane) {
        if (open[lane] < kNever) floors[lane] = open[lane];
      }
      connected += outcome.surely_connected;
      for (const ScreenHit* hit = found; hit < found + outcome.hits; ++hit) {
        hits.push_back({static_cast<int>(first_snp + first + hit->snp), genes[hit->gene],
                        hit->lower, hit->upper});
      }
    }
    return connected;
  }
};

Scanner::Scanner(Measurements measurements, std::vector<int> genes, const Control& control)
    : measurements_(measurements),
      genes_(std::move(genes)),
      path_(active_path()),
      scorer_(measurements.genes.columns),
      tiles_(measurements, genes_, kVectorsPerTile * path_.lanes, control) {}

template <class Handler>
void Scanner::for_each_batch(Calls calls, bool split_snps, Control& control,
                             const Handler& handle) const {
  const std::size_t block_size = snps_per_block(calls.columns), tiles = tiles_.count();
  if (tiles == 0) return;
  const std::size_t parts = split_snps ? (4 * control.threads() + tiles - 1) / tiles : 1;
  control.expect(calls.rows * tiles);
  for (std::size_t first = 0; first < calls.rows; first += block_size) {
    const std::size_t count = std::min(block_size, calls.rows - first);
    const SnpBlock block({calls[first], count, calls.columns}, tiles_.trait(), scorer_, control);
    parallel_for(control, tiles * parts, [&](std::size_t index) {
      const std::size_t tile = index / parts, part = index % parts;
      const std::size_t begin = count * part / parts, end = count * (part + 1) / parts;
      ScreenTask task{};
      task.tile = tiles_[tile];
      task.snps = block.snps() + begin;
      task.snp_count = end - begin;
      task.trait = tiles_.screen_trait();
      task.samples = calls.columns;
      task.tables = scorer_.screen_tables();
      Batch batch{path_, tiles_.genes(tile), task, first + begin, {}, {}};
      const int width = measurements_.windows.rows ? kVectorsPerTile * path_.lanes : 0;
      for (int lane = 0; lane < width && batch.genes[lane] >= 0; ++lane) {
        const std::ptrdiff_t* window = measurements_.windows[genes_[batch.genes[lane]]];
        batch.windows.emplace_back(window[0], window[1]);
      }
      handle(batch);
      control.advance(end - begin);
    });
  }
}

std::optional<Triplet> Scanner::exact(Calls calls, const Bounds& hit) const {
  return scorer_.score(calls[hit.snp], measurements_.genes[genes_[hit.gene]], measurements_.trait);
}

ScanSummary Scanner::best_evidence(Calls calls, bool count_connected, Control& control) const {
  ScanSummary summary{std::vector<double>(genes_.size(), kNone)};
  std::mutex summary_mutex;
  for_each_batch(calls, true, control, [&](Batch& batch) {
    batch.task.raise_floors = true;
    batch.task.settle_sign = count_connected;
    std::vector<Bounds> hits;
    std::size_t connected = batch.screen(
        [&](int gene) {
          const std::lock_guard<std::mutex> lock(summary_mutex);
          return std::nextafter(static_cast<float>(std::max(summary.best[gene], 0.0)), 0.0f);
        },
        hits);

    // Floors rose as the screen went on, so most early hits are now below them.
    std::vector<std::pair<int, double>> scored;
    for (const Bounds& hit : hits) {
      const bool unsure = count_connected && hit.lower <= 0;
      if (!unsure && hit.upper < batch.floors[tiles_.lane(hit.gene)]) continue;
      control.stop_if_cancelled();
      const std::optional<Triplet> triplet = exact(calls, hit);
      if (!triplet || triplet->evidence() <= 0) continue;
      connected += unsure;
      scored.emplace_back(hit.gene, triplet->evidence());
    }
    const std::lock_guard<std::mutex> lock(summary_mutex);
    if (count_connected) summary.connected += connected;
    for (const auto& [gene, evidence] : scored) {
      summary.best[gene] = std::max(summary.best[gene], evidence);
    }
  });
  return summary;
}

void Scanner::visit_connected(Calls calls, const Visitor& visit, Control& control) const {
  for_each_batch(calls, false, control, [&](Batch& batch) {
    std::vector<Bounds> hits;
    batch.screen([](int) { return 0.0f; }, hits);
    for (const Bounds& hit : hits) {
      control.stop_if_cancelled();
      const std::optional<Triplet> triplet = exact(calls, hit);
      if (triplet && triplet->evidence() > 0) visit(hit.gene, hit.snp, *triplet);
    }
  });
}

std::vector<Bounds> Scanner::bounds(Calls calls, Control& control) const {
  std::vector<Bounds> all;
  std::mutex mutex;
  for_each_batch(calls, false, control, [&](Batch& batch) {
    const std::lock_guard<std::mutex> lock(mutex);
    batch.screen([](int) { return -kNever; }, all);
  });
  return all;
}

}  // namespace causeqtl
