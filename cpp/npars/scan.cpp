#include "npars/scan.hpp"

#include <algorithm>
#include <limits>
#include <memory>
#include <mutex>
#include <numeric>
#include <utility>

namespace causeqtl {
namespace {

constexpr double kNone = -std::numeric_limits<double>::infinity();
constexpr float kNever = std::numeric_limits<float>::infinity();

// Enough SNPs to repay loading a tile into cache, and few enough that Ctrl-C is answered at once.
std::size_t snps_per_block(std::size_t samples) {
  return std::clamp<std::size_t>((std::size_t{1} << 21) / samples, 64, 4096);
}

float just_below(double evidence) { return std::nextafter(static_cast<float>(evidence), 0.0f); }

std::vector<int> every(std::size_t count) {
  std::vector<int> all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

}  // namespace

// One tile of genes with a run of SNPs: what a thread works on at a time.
struct Scanner::Batch {
  const VectorPath& path;
  const int* genes;  // of the lanes; -1 for padding
  ScreenTask task;
  Calls calls;  // of the task's SNPs
  std::size_t first_snp;
  std::vector<float> floors;                                 // by trait and lane
  std::vector<std::pair<std::size_t, std::size_t>> windows;  // of the lanes, if there are any
  std::vector<std::size_t> connected;                        // surely so, by trait

  std::size_t width() const { return kVectorsPerTile * path.lanes; }

  // Shuts out the genes whose window lacks this SNP. Returns the next SNP at which that changes.
  std::size_t open_lanes(std::size_t snp, std::vector<float>& open) const {
    std::size_t change = std::numeric_limits<std::size_t>::max();
    open = floors;
    for (std::size_t lane = 0; lane < windows.size(); ++lane) {
      const auto [begin, end] = windows[lane];
      for (std::size_t i = lane; (snp < begin || snp >= end) && i < open.size(); i += width())
        open[i] = kNever;
      if (snp < end) change = std::min(change, snp < begin ? begin : end);
    }
    return change;
  }

  // Screens against floor_of(trait, gene).
  template <class Floor>
  std::vector<Bounds> screen(const Floor& floor_of) {
    constexpr std::size_t kRun = 64;
    const std::size_t count = task.snp_count;
    for (std::size_t trait = 0; trait < task.trait_count; ++trait) {
      for (std::size_t lane = 0; lane < width(); ++lane)
        floors.push_back(genes[lane] < 0 ? kNever : floor_of(trait, genes[lane]));
    }
    const std::unique_ptr<ScreenHit[]> found(new ScreenHit[kRun * floors.size()]);
    ScreenTask run = task;
    std::vector<float> open;
    std::vector<Bounds> hits;
    run.hits = found.get();
    connected.resize(task.trait_count);
    run.surely_connected = connected.data();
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
      const std::size_t hit_count = path.screen(run);
      for (std::size_t lane = 0; lane < open.size(); ++lane) {
        if (open[lane] < kNever) floors[lane] = open[lane];
      }
      for (const ScreenHit* hit = run.hits; hit < run.hits + hit_count; ++hit) {
        hits.push_back({static_cast<int>(first_snp + first + hit->snp), genes[hit->gene],
                        static_cast<int>(hit->trait), hit->lower, hit->upper});
      }
    }
    return hits;
  }
};

Scanner::Scanner(Measurements measurements, std::vector<int> genes, const Control& control)
    : measurements_(measurements),
      genes_(std::move(genes)),
      path_(active_path()),
      scorer_(measurements.genes.columns),
      tiles_(measurements, genes_, kVectorsPerTile * path_.lanes, control) {}

Scanner::Scanner(Measurements measurements, const Control& control)
    : Scanner(measurements, every(measurements.genes.rows), control) {}

template <class Handler>
void Scanner::for_each_batch(const CallTable& calls, bool split_snps, Control& control,
                             const Handler& handle) const {
  const std::size_t block_size = snps_per_block(calls.columns), tiles = tiles_.count();
  if (tiles == 0) return;
  const std::size_t parts = split_snps ? (4 * control.threads() + tiles - 1) / tiles : 1;
  control.expect(calls.rows * tiles);
  for (std::size_t first = 0; first < calls.rows; first += block_size) {
    const std::size_t count = std::min(block_size, calls.rows - first);
    const CallBlock read = calls.block(first, count);
    const SnpBlock block(read.calls, tiles_.traits(), scorer_, control);
    parallel_for(control, tiles * parts, [&](std::size_t index) {
      const std::size_t tile = index / parts, part = index % parts;
      const std::size_t begin = count * part / parts, end = count * (part + 1) / parts;
      ScreenTask task{};
      task.tile = tiles_[tile];
      task.snps = block.snps() + begin;
      task.snp_count = end - begin;
      task.traits = tiles_.screen_traits();
      task.trait_count = measurements_.trait_count;
      task.samples = calls.columns;
      task.tables = scorer_.screen_tables();
      Batch batch{path_,
                  tiles_.genes(tile),
                  task,
                  {read.calls[begin], end - begin, calls.columns},
                  first + begin,
                  {},
                  {},
                  {}};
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

std::optional<Triplet> Scanner::exact(const Batch& batch, const Bounds& hit) const {
  return scorer_.score(batch.calls[hit.snp - batch.first_snp],
                       measurements_.genes[genes_[hit.gene]],
                       measurements_.trait + hit.trait * batch.calls.columns);
}

ScanSummary Scanner::best_evidence(const CallTable& calls, bool count_connected,
                                   Control& control) const {
  const std::size_t traits = measurements_.trait_count, genes = genes_.size();
  ScanSummary summary{std::vector<double>(traits * genes, kNone), std::vector<std::size_t>(traits)};
  std::mutex summary_mutex;
  for_each_batch(calls, true, control, [&](Batch& batch) {
    batch.task.raise_floors = true;
    batch.task.settle_sign = count_connected;
    const std::vector<Bounds> hits = batch.screen([&](std::size_t trait, int gene) {
      const std::lock_guard<std::mutex> lock(summary_mutex);
      return just_below(std::max(summary.best[trait * genes + gene], 0.0));
    });

    // Floors rose as the screen went on, so most early hits are now below them.
    std::vector<std::pair<std::size_t, double>> scored;
    for (const Bounds& hit : hits) {
      const bool unsure = count_connected && hit.lower <= 0;
      if (!unsure && hit.upper < batch.floors[hit.trait * batch.width() + tiles_.lane(hit.gene)])
        continue;
      control.stop_if_cancelled();
      const std::optional<Triplet> triplet = exact(batch, hit);
      if (!triplet || triplet->evidence() <= 0) continue;
      batch.connected[hit.trait] += unsure;
      scored.emplace_back(hit.trait * genes + hit.gene, triplet->evidence());
    }
    const std::lock_guard<std::mutex> lock(summary_mutex);
    for (std::size_t trait = 0; count_connected && trait < traits; ++trait)
      summary.connected[trait] += batch.connected[trait];
    for (const auto& [slot, evidence] : scored)
      summary.best[slot] = std::max(summary.best[slot], evidence);
  });
  return summary;
}

void Scanner::visit_above(const CallTable& calls, double lowest, const Visitor& visit,
                          Control& control) const {
  for_each_batch(calls, false, control, [&](Batch& batch) {
    for (const Bounds& hit : batch.screen([&](std::size_t, int) { return just_below(lowest); })) {
      control.stop_if_cancelled();
      const std::optional<Triplet> triplet = exact(batch, hit);
      if (triplet && triplet->evidence() > lowest) visit(hit.gene, hit.snp, *triplet);
    }
  });
}

std::vector<Bounds> Scanner::bounds(const CallTable& calls, Control& control) const {
  std::vector<Bounds> all;
  std::mutex mutex;
  for_each_batch(calls, false, control, [&](Batch& batch) {
    const std::vector<Bounds> hits = batch.screen([](std::size_t, int) { return -kNever; });
    const std::lock_guard<std::mutex> lock(mutex);
    all.insert(all.end(), hits.begin(), hits.end());
  });
  return all;
}

}  // namespace causeqtl
