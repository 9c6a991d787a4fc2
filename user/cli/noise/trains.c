// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Disturbances are taken by bands of length. Within a band, the distance between two is a guess at
 * a period, which is followed through the trace. The guess that chance explains least becomes a
 * train, its members leave the bands, and the search starts again. Unlike a spectrum, this follows
 * a daemon that drifts, and finds a rare disturbance beneath a frequent one.
 */
#include "cli/noise/trains.h"

#include <math.h>

#include "lib/xalloc.h"

#define NR_ANCHORS	  12 /* places in a band from which guesses start */
#define NR_NEIGHBOURS	  12 /* guesses from each */
#define MIN_PERIOD_QUANTA 5
#define MIN_HITS	  3
#define MIN_SPAN	  0.125 /* of the trace */
#define MAX_MISSES	  6	/* in a row */
#define MIN_HIT_RATE	  0.6
/* Chance passes this about once in e^16 guesses, and a search makes some thousands. */
#define MIN_SCORE 16

struct band {
	struct trace *trace;
	u64 quantum;
	u64 low, high; /* of lengths */
	u64 visible;   /* the time that no longer disturbance took */
	struct disturbance **members;
	u32 count;
};

struct guess {
	u64 low, high;
	u32 anchor;
	double period;

	u32 first, last; /* in the band */
	u32 members;
	u32 periods; /* from the first to the last */
	u32 tries, hits;
	u32 bystanders; /* other members of the band near the tries */
	double score;
};

static void band_fill(struct band *band, u64 low, u64 high)
{
	band->low = low;
	band->high = high;
	band->count = 0;
	band->visible = band->trace->elapsed;
	for (u32 i = 0; i < band->trace->nr_disturbances; i++) {
		struct disturbance *one = &band->trace->disturbances[i];

		if (one->length >= high)
			band->visible -= one->length;
		else if (!one->train && one->length >= low)
			band->members[band->count++] = one;
	}
}

static double time_of(const struct band *band, u32 member)
{
	return band->members[member]->time;
}

/* Goes from @member towards @time, and returns the member that is nearest to it. */
static u32 band_seek(const struct band *band, u32 member, int direction, double time)
{
	for (u32 next = member + direction;
	     next < band->count &&
	     fabs(time_of(band, next) - time) <= fabs(time_of(band, member) - time);
	     next += direction)
		member = next;
	return member;
}

/* Whether a disturbance too long for the band was under way, and would have swallowed a member. */
static bool is_hidden(const struct band *band, double time, double slack)
{
	const struct disturbance *all = band->trace->disturbances;
	u32 low = 0, high = band->trace->nr_disturbances;

	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (all[middle].time <= time + slack)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low && all[low - 1].time + all[low - 1].length + slack >= time; low--)
		if (all[low - 1].length >= band->high)
			return true;
	return false;
}

static double tolerance(const struct band *band, double period)
{
	return fmax(1.25 * band->quantum, period / 32);
}

/* The members within @reach of @time, to which @nearest is the nearest. */
static u32 count_around(const struct band *band, u32 nearest, double time, double reach)
{
	u32 count = 0;

	for (u32 i = nearest; i < band->count && fabs(time_of(band, i) - time) <= reach; i++)
		count++;
	for (u32 i = nearest; i && time - time_of(band, i - 1) <= reach; i--)
		count++;
	return count;
}

/* Follows the guess from its anchor, forwards or backwards. Returns the farthest member. */
static u32 follow(const struct band *band, struct guess *guess, int direction, u32 train)
{
	u32 reached = guess->anchor, origin = direction > 0 ? guess->anchor : guess->last;
	double expected = time_of(band, reached), slack = tolerance(band, guess->period);
	u32 steps = 0, misses = 0;

	while (misses <= MAX_MISSES) {
		u32 nearest;
		bool hit;

		expected += direction * guess->period;
		if (expected < -slack || expected > band->trace->elapsed)
			break;
		steps++;
		nearest = band_seek(band, reached, direction, expected);
		hit = nearest != reached && fabs(time_of(band, nearest) - expected) <= slack;
		/* The step that gave the guess proves nothing, and nor does one that is hidden. */
		if (!(direction > 0 && steps == 1 && !guess->periods) &&
		    !is_hidden(band, expected, 1.25 * band->quantum)) {
			guess->tries++;
			guess->hits += hit;
			guess->bystanders += count_around(band, nearest, expected, 3 * slack) - hit;
			misses += !hit;
		}
		if (!hit)
			continue;
		reached = nearest;
		band->members[reached]->train = train;
		guess->members++;
		guess->periods += steps;
		guess->period = fabs(time_of(band, reached) - time_of(band, origin)) /
				guess->periods;
		/* Halfway, so that the train may drift but one late member does not derail it. */
		expected = (expected + time_of(band, reached)) / 2;
		steps = 0;
		misses = 0;
	}
	return reached;
}

/*
 * Minus the logarithm of the chance that the band's other members, at random, would hit as often.
 * They may come in bursts, so they are counted near the tries as well as overall.
 */
static double score(const struct band *band, const struct guess *guess)
{
	double span = time_of(band, guess->last) - time_of(band, guess->first);
	double rate, overall, chance;

	if (guess->hits < MIN_HITS || span < MIN_SPAN * band->trace->elapsed)
		return 0;
	rate = (double)guess->hits / guess->tries;
	overall = 2 * tolerance(band, guess->period) * (band->count + 1 - guess->members) /
		  MAX(band->visible, 1);
	chance = fmax(overall, guess->bystanders / 2.0 / guess->tries);
	if (rate < MIN_HIT_RATE || rate <= chance)
		return 0;
	/* Chernoff's bound on the binomial distribution. */
	return guess->tries * (rate * log(rate / chance) +
			       (rate < 1 ? (1 - rate) * log((1 - rate) / (1 - chance)) : 0));
}

/* Marks the members with @train, which is 0 for a trial. */
static struct guess pursue(const struct band *band, struct guess guess, u32 train)
{
	band->members[guess.anchor]->train = train;
	guess.members = 1;
	guess.last = follow(band, &guess, 1, train);
	guess.first = follow(band, &guess, -1, train);
	return guess;
}

static void search_band(const struct band *band, struct guess *best)
{
	u32 stride = (band->count + NR_ANCHORS - 1) / NR_ANCHORS;

	for (u32 anchor = 0; anchor < band->count; anchor += stride) {
		for (u32 i = anchor + 1; i < band->count && i <= anchor + NR_NEIGHBOURS; i++) {
			struct guess guess = { band->low, band->high, anchor,
					       .period = time_of(band, i) - time_of(band, anchor) };
			struct guess result;

			if (guess.period < MIN_PERIOD_QUANTA * band->quantum)
				continue;
			result = pursue(band, guess, 0);
			guess.score = score(band, &result);
			if (guess.score > best->score)
				*best = guess;
		}
	}
}

/* Bands overlap. Narrow ones keep chance members out, and wide ones let the length vary. */
static struct guess search(struct band *band, u64 shortest, u64 longest)
{
	struct guess best = { 0 };

	for (u64 low = shortest; low <= longest; low += low * 2 / 5 + 1) {
		band_fill(band, low, 2 * low);
		search_band(band, &best);
		band_fill(band, low, 6 * low);
		search_band(band, &best);
	}
	return best;
}

/* A train that was lost for a while is found in parts. Returns the number for this one. */
static u32 train_for(struct trace *trace, const struct band *band, const struct guess *part)
{
	for (u32 i = 0; i < trace->nr_trains; i++) {
		const struct train *train = &trace->trains[i];

		if (fabs(train->period / part->period - 1) < 0.01 &&
		    train->length >= part->low / 2 && train->length < part->high * 2 &&
		    (time_of(band, part->first) > train->last ||
		     time_of(band, part->last) < train->first))
			return i + 1;
	}
	trace->trains[trace->nr_trains].period = part->period;
	return ++trace->nr_trains;
}

static void train_sum_up(struct trace *trace, u32 number)
{
	u64 *lengths = xrealloc(NULL, trace->nr_disturbances, sizeof(*lengths));
	struct train *train = &trace->trains[number - 1];

	*train = (struct train){ .period = train->period, .first = UINT64_MAX };
	for (u32 i = 0; i < trace->nr_disturbances; i++) {
		const struct disturbance *one = &trace->disturbances[i];

		if (one->train != number)
			continue;
		train->first = MIN(train->first, one->time);
		train->last = one->time;
		train->total += one->length;
		lengths[train->count++] = one->length;
	}
	train->length = median_of(lengths, train->count);
	free(lengths);
}

void trains_find(struct trace *trace, u64 quantum, u64 shortest)
{
	struct band band = { trace, quantum,
			     .members = xrealloc(NULL, trace->nr_disturbances + 1,
						 sizeof(void *)) };

	for (u32 round = 0; round < MAX_TRAINS; round++) {
		struct guess best = search(&band, shortest, trace->quanta[trace->nr_quanta - 1]);
		struct guess part;
		u32 number;

		if (best.score < MIN_SCORE)
			break;
		band_fill(&band, best.low, best.high);
		part = pursue(&band, best, 0);
		number = train_for(trace, &band, &part);
		pursue(&band, best, number);
		train_sum_up(trace, number);
	}
	free(band.members);
}
