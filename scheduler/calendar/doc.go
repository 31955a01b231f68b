// Package calendar turns the text of a schedule into a [Rule], which says when its next
// slot is. It has no clock of its own: the caller gives the time.
//
// # Schedules
//
//	*/5 9-17 * * MON-FRI        cron: minute, hour, day of month, month, day of week
//	30 0 12 * * *               six fields start with seconds
//	0 0 12 1 1 ? 2027           seven end with the year
//	@daily                      also @hourly, @midnight, @weekly, @monthly, @yearly, @annually
//	every 90s                   an interval; also "every 5 minutes", "every hour", "@every 1h30m"
//	every 2w from 2027-06-05    an interval with a first time
//	2nd thursday at noon        a phrase; also "weekdays at 9am", "june 1", "hourly"
//	2027-06-01 09:00            once, in any spelling that ParseTime reads
//	Mon..Fri *-*-* 08:00        a calendar event of systemd, with or without "OnCalendar="
//	cron(0 12 ? * 2-6 *)        EventBridge, where 1 is Sunday; also rate(…) and at(…)
//	manual                      no slots
//	@start                      no slots, but see Rule.AtStart; also @reboot
//	TZ=Asia/Tokyo 0 9 * * *     any of these in a zone of its own; also CRON_TZ=, or the zone at the end
//	0 9 * * *; 30 17 * * *      a union: the slots of both, each instant once
//
// Letter case and extra spaces do not matter, and no other character is passed over. Text
// that reads two ways is refused, and the error has the schedule to write for each.
//
// # Phrases
//
// A phrase is another way to write cron lines, and gives the same rule. It has days
// ("daily", "mon-fri", "1st and 15th", "last friday", "june 1"), perhaps months ("in june"),
// and times ("at 9:15 and 5pm", "every 15 minutes", "hourly from 09:00 to 17:00"), in any
// order. With no time, it is due at 00:00.
//
// # Cron fields
//
// A field is a list, with commas, of values (5, MON), ranges (9-17, or 22-2, which wraps)
// and "*", each with an optional step (*/15, 9-17/2, 5/20). Sunday is 0 or 7.
//
// The day of month may also be L (the last day), L-2 (two days before that), LW (the last
// weekday), 15W or L-2W (the weekday nearest that day, within the month). The day of week may
// be 5L (the last Friday) or THU#2 (the second Thursday). In these two fields "?" means "*".
// As in Vixie cron, a day needs to match only one of the two, unless either starts with "*".
// A line with seconds and a "?" must name its days of the week, since Quartz and Spring
// number them differently.
//
// # Clock changes
//
// If the minute or hour field starts with "*", or every hour matches, the rule follows real
// time: it has no slots in a skipped hour, and has them in both copies of a repeated one.
// Any other cron rule, and a one-off time, names fixed times of day. A time that is skipped
// is due once, when the gap ends, and a time that repeats is due the first time only.
//
// # Intervals
//
// An interval falls on the multiples of its length since the Unix epoch, so all processes
// agree on its slots without sharing any state. Days and weeks keep local time instead:
// "every day" and "every 1d" are @daily, and "every week" is @weekly, while "every 24h" is
// midnight UTC. With "from", an interval counts from that time, which is its first slot.
//
// # Windows
//
// [Rule.Within] keeps the slots between two times, and off [Holidays].
//
// # Edits
//
// [Rule.Stored] and [Restore] keep a rule across a restart. [Shared] and [Unshared] part the
// slots of a span of time into those that an edited rule still has, and those that it lacks.
//
// # Limits
//
// A schedule is at most 1024 bytes. An interval is whole milliseconds, and at least 10ms.
// The year field runs from 1970 to 2199. No rule has a slot after 9999-12-30 UTC.
package calendar
