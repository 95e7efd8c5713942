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
  return std::clamp<std::size_t>((std::size_t{1} << 21) / samples, kSnpsPerRun, 4096);
}

float just_below(double evidence) { return std::nextafter(static_cast<float>(evidence), 0.0f); }

std::vector<int> every(std::size_t count) {
  std::vector<int> all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

}  // namespace

// One tile of genes with some runs of SNPs: what a thread works on at a time.
struct Scanner::Batch {
  const Scanner& scanner;
  std::size_t tile;
  const StandardTraits& traits;
  Calls calls;            // of the block
  std::size_t first_snp;  // of the block
  const std::vector<SnpRun>& runs;
  std::size_t first_run, end_run;
  std::vector<float> floors = {};                                 // by trait and lane
  std::vector<std::pair<std::size_t, std::size_t>> windows = {};  // of the lanes, if there are any
  std::vector<std::size_t> connected = {};                        // surely so, as in ScanSummary

  struct Hit : Bounds {  // its `snp` is among those of its run
    std::size_t run;
  };

  std::size_t width() const { return kVectorsPerTile * scanner.path_.lanes; }
  const ScreenSnp& snp_of(const Hit& hit) const { return runs[hit.run].snps()[hit.snp]; }

  std::optional<Triplet> exact(const Hit& hit) const {
    return scanner.scorer_.score(calls[hit.run * kSnpsPerRun + runs[hit.run].first_copy(hit.snp)],
                                 scanner.measurements_.genes[scanner.genes_[hit.gene]],
                                 traits.given[hit.trait]);
  }

  // Calls visit(SNP) for each that has the hit's calls.
  template <class Visit>
  void for_each_copy(const Hit& hit, const Visit& visit) const {
    const SnpRun& run = runs[hit.run];
    for (int row = run.first_copy(hit.snp); row >= 0; row = run.next_copy(row))
      visit(static_cast<int>(first_snp + hit.run * kSnpsPerRun + row));
  }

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
  std::vector<Hit> screen(bool raise_floors, const Floor& floor_of) {
    const int* genes = scanner.tiles_.genes(tile);
    const std::size_t trait_count = traits.given.rows;
    for (std::size_t trait = 0; trait < trait_count; ++trait) {
      for (std::size_t lane = 0; lane < width(); ++lane)
        floors.push_back(genes[lane] < 0 ? kNever : floor_of(trait, genes[lane]));
    }
    const auto& ranges = scanner.measurements_.windows;
    for (std::size_t lane = 0; ranges.rows && lane < width() && genes[lane] >= 0; ++lane) {
      const std::ptrdiff_t* window = ranges[scanner.genes_[genes[lane]]];
      windows.emplace_back(window[0], window[1]);
    }
    connected.resize(2 * trait_count);
    // Kept, as fresh pages cost more than a short batch.
    static thread_local std::vector<ScreenHit> found;
    static thread_local std::vector<FloatLine> memory;
    found.resize(std::max(found.size(), kSnpsPerRun * floors.size()));
    memory.resize(std::max(memory.size(), screen_memory(trait_count) * width() / 16));
    std::vector<float> totals, open;
    ScreenTask task{};
    task.tile = scanner.tiles_[tile];
    task.memory = memory.data()->values;
    task.traits = traits.rounded.data();
    task.trait_count = trait_count, task.samples = calls.columns;
    task.tables = scanner.scorer_.screen_tables();
    task.raise_floors = raise_floors;
    task.hits = found.data(), task.surely_connected = connected.data();

    std::vector<Hit> hits;
    for (std::size_t run = first_run; run < end_run; ++run) {
      const std::vector<ScreenSnp>& snps = runs[run].snps();
      for (std::size_t first = 0; first < snps.size(); first += task.snp_count) {
        task.snps = &snps[first], task.snp_count = snps.size() - first;
        task.floors = floors.data();
        if (!windows.empty()) {
          const std::size_t snp = first_snp + run * kSnpsPerRun + first;
          task.snp_count = std::min(open_lanes(snp, open) - snp, task.snp_count);
          if (*std::min_element(open.begin(), open.end()) == kNever) continue;
          task.floors = open.data();
        }
        if (totals.empty()) totals = scanner.tiles_.totals(tile, traits);
        task.totals = totals.data();
        const std::size_t hit_count = scanner.path_.screen(task);
        for (std::size_t lane = 0; lane < open.size(); ++lane) {
          if (open[lane] < kNever) floors[lane] = open[lane];
        }
        for (const ScreenHit* hit = task.hits; hit < task.hits + hit_count; ++hit) {
          hits.push_back({{static_cast<int>(first + hit->snp), genes[hit->gene],
                           static_cast<int>(hit->trait), hit->lower, hit->upper},
                          run});
        }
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
void Scanner::for_each_batch(const CallTable& calls, MatrixView<const double> traits,
                             int count_every, bool split_snps, Control& control,
                             const Handler& handle) const {
  const std::size_t block_size = snps_per_block(calls.columns), tiles = tiles_.count();
  if (tiles == 0) return;
  const StandardTraits standard(traits);
  const RunOptions options{measurements_.windows.rows == 0, count_every};
  control.expect(calls.rows * tiles);
  for (std::size_t first = 0; first < calls.rows; first += block_size) {
    const std::size_t count = std::min(block_size, calls.rows - first);
    const CallBlock read = calls.block(first, count);
    std::vector<SnpRun> runs((count + kSnpsPerRun - 1) / kSnpsPerRun);
    parallel_for(control, runs.size(), [&](std::size_t run) {
      const std::size_t begin = run * kSnpsPerRun;
      const Calls own{read.calls[begin], std::min(kSnpsPerRun, count - begin), calls.columns};
      runs[run] = SnpRun(own, standard, scorer_, options);
    });
    const std::size_t parts =
        split_snps ? std::min((4 * control.threads() + tiles - 1) / tiles, runs.size()) : 1;
    parallel_for(control, tiles * parts, [&](std::size_t index) {
      const std::size_t part = index % parts;
      const std::size_t begin = runs.size() * part / parts, end = runs.size() * (part + 1) / parts;
      Batch batch{*this, index / parts, standard, read.calls, first, runs, begin, end};
      handle(batch);
      control.advance(std::min(end * kSnpsPerRun, count) - begin * kSnpsPerRun);
    });
  }
}

ScanSummary Scanner::best_evidence(const CallTable& calls, MatrixView<const double> traits,
                                   int count_every, Control& control) const {
  const std::size_t genes = genes_.size();
  ScanSummary summary{std::vector<double>(traits.rows * genes, kNone),
                      std::vector<std::size_t>(2 * traits.rows),
                      std::vector<std::size_t>(2 * traits.rows)};
  std::mutex summary_mutex;
  for_each_batch(calls, traits, count_every, true, control, [&](Batch& batch) {
    const auto hits = batch.screen(true, [&](std::size_t trait, int gene) {
      const std::lock_guard<std::mutex> lock(summary_mutex);
      return just_below(std::max(summary.best[trait * genes + gene], 0.0));
    });

    // Floors rose as the screen went on, so most early hits are now below them.
    std::vector<std::pair<std::size_t, double>> scored;
    for (const Batch::Hit& hit : hits) {
      const ScreenSnp& snp = batch.snp_of(hit);
      const bool unsure = (snp.counted >> hit.trait & 1) && hit.lower <= 0;
      if (!unsure && hit.upper < batch.floors[hit.trait * batch.width() + tiles_.lane(hit.gene)])
        continue;
      control.stop_if_cancelled();
      const std::optional<Triplet> triplet = batch.exact(hit);
      if (!triplet || triplet->evidence() <= 0) continue;
      batch.connected[2 * hit.trait + (snp.strong >> hit.trait & 1)] += unsure * snp.copies;
      scored.emplace_back(hit.trait * genes + hit.gene, triplet->evidence());
    }
    const std::lock_guard<std::mutex> lock(summary_mutex);
    for (std::size_t trait = 0; trait < traits.rows; ++trait) {
      for (const std::size_t i : {2 * trait, 2 * trait + 1})
        summary.connected[i] += batch.connected[i];
      for (std::size_t run = batch.first_run; batch.tile == 0 && run < batch.end_run; ++run) {
        for (const ScreenSnp& snp : batch.runs[run].snps())
          summary.counted_snps[2 * trait + (snp.strong >> trait & 1)] +=
              (snp.counted >> trait & 1) * snp.copies;
      }
    }
    for (const auto& [slot, evidence] : scored)
      summary.best[slot] = std::max(summary.best[slot], evidence);
  });
  return summary;
}

void Scanner::visit_above(const CallTable& calls, double lowest, const Visitor& visit,
                          Control& control) const {
  for_each_batch(calls, own_trait(), 0, false, control, [&](Batch& batch) {
    for (const auto& hit :
         batch.screen(false, [&](std::size_t, int) { return just_below(lowest); })) {
      control.stop_if_cancelled();
      const std::optional<Triplet> triplet = batch.exact(hit);
      if (triplet && triplet->evidence() > lowest)
        batch.for_each_copy(hit, [&](int snp) { visit(hit.gene, snp, *triplet); });
    }
  });
}

std::vector<Bounds> Scanner::bounds(const CallTable& calls, Control& control) const {
  std::vector<Bounds> all;
  std::mutex mutex;
  for_each_batch(calls, own_trait(), 0, false, control, [&](Batch& batch) {
    const auto hits = batch.screen(false, [](std::size_t, int) { return -kNever; });
    const std::lock_guard<std::mutex> lock(mutex);
    for (const Batch::Hit& hit : hits)
      batch.for_each_copy(hit, [&](int snp) { all.emplace_back(hit).snp = snp; });
  });
  return all;
}

}  // namespace causeqtl
