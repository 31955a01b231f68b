for (const [month, day] of [
  [2, 14],
  [10, 7],
]) {
  for (const hour of [0, 1, 2, 3, 5, 8]) {
    const made = new Date(2027, month, day, hour, 30);
    const set = new Date(2027, month, day - 1, 12, 30);
    set.setDate(day);
    set.setHours(hour);
    const text = `2027-${String(month + 1).padStart(2, "0")}-${String(day).padStart(2, "0")}T0${hour}:30`;
    console.log(made, made.getHours(), made.getTimezoneOffset(), set, Date.parse(text), new Date(text), new Date(`${text}Z`).getHours());
  }
}
class Later extends Date {}
console.log(new Later(0) instanceof Later, new Date(0) instanceof Date, new Date(0).constructor === Date, typeof Date(), Date.name);
console.log(new Date(NaN).setHours(1), new Date(NaN).setFullYear(2027), new Date(new Date(5)), structuredClone(new Date(5)));
